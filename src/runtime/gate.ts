import type { ServerEntry } from '../config/entry.js';
import type { EventContext } from '../context.js';
import type { Definition } from '../mcp/definition.js';
import { definitionOf, hashesOf } from '../mcp/definition.js';
import type { ServerTool } from '../mcp/tool-list.js';
import type { Lock } from '../policy/pins/lock.js';
import { matchesPin, pinsOf } from '../policy/pins/lock.js';
import type { Warning } from '../system/errors.js';
import { PatchbayError } from '../system/errors.js';
import { emit } from '../system/report.js';
import { quote } from '../system/text.js';
import type { Baseline } from '../write/baseline.js';
import { changedParts } from '../write/baseline.js';

// Decides which of a server's tools are still what was agreed to.

/** What is known of one server's tools. With `lock` it is enforced, and otherwise only compared. */
export interface Agreed {
  lock?: Lock;
  baseline?: Baseline;
}

export interface Gate {
  /** False for a tool that is withheld. Each change is told once, as a warning and an event. */
  admits(tool: ServerTool): boolean;
  /** The agreed text of each tool, where that is enforced. */
  pins?: ReadonlyMap<string, Definition>;
  enforced: boolean;
}

export function toolChanged(tool: string): PatchbayError {
  const message = `${quote(tool)} is not the tool that a person agreed to, so it was not run.`;
  const hint = 'Tell the person. They can look at the change and agree to it.';
  return new PatchbayError('tool_changed', message, { hint });
}

export function createGate(
  context: EventContext,
  entry: ServerEntry,
  { lock, baseline }: Agreed,
  server: { secrets(): string[]; warnings: Warning[] },
): Gate {
  const pinned = lock && pinsOf(lock, entry);
  const known = new Map(baseline);
  const verdicts = new WeakMap<ServerTool, boolean>();
  const told = new Set<string>();

  /** The message never holds the new text, since a host may pass it on to a model. */
  function tell(tool: string, what: string): void {
    if (told.has(tool)) return;
    told.add(tool);
    server.warnings.push({ code: 'tool_changed', tool, message: `${quote(tool)} ${what}` });
    emit(context, { type: 'tool.changed', server: entry.name, tool, withheld: lock !== undefined });
  }

  function judge(tool: ServerTool): boolean {
    if (lock) {
      if (matchesPin(pinned, definitionOf(tool, server.secrets()))) return true;
      const why = pinned?.tools.has(tool.name) ? 'differs from its pin' : 'has no pin';
      tell(tool.name, `${why}, and is withheld until a person locks the agent again.`);
      return false;
    }
    if (!baseline) return true;
    const then = known.get(tool.name);
    const parts = then ? changedParts(then, hashesOf(tool)) : [];
    if (!then) tell(tool.name, 'is new since the server was added.');
    if (parts.length > 0) tell(tool.name, `has changed its ${parts.join(' and ')}.`);
    return true;
  }

  return {
    enforced: lock !== undefined,
    pins: pinned?.tools,
    admits(tool) {
      const verdict = verdicts.get(tool) ?? judge(tool);
      verdicts.set(tool, verdict);
      return verdict;
    },
  };
}
