import type { ServerEntry } from '../config/entry.js';
import type { Caller } from '../context/context.js';
import type { Definition, Hashes } from '../mcp/definition.js';
import { definitionOf, hashesOf } from '../mcp/definition.js';
import type { ServerTool } from '../mcp/tool-list.js';
import { matchesPin, pinsOf } from '../policy/pins/lock.js';
import type { Warning } from '../system/errors.js';
import { PatchbayError } from '../system/errors.js';
import { emit } from '../system/report.js';
import { quote } from '../system/text.js';
import { changedParts } from '../write/baseline.js';
import type { Agreed } from './agreed.js';

// Decides which of a server's tools are still what was agreed to.

export interface Gate {
  /** False for a tool that is withheld. Each change is told once, as a warning and an event. */
  admits(tool: ServerTool): boolean;
  /** The agreed text of each tool, where that is enforced. */
  pins?: ReadonlyMap<string, Definition>;
  enforced: boolean;
}

export function toolChanged(tool: string): PatchbayError {
  const message = `${quote(tool)} is not the tool that a person agreed to, so it was not run.`;
  return new PatchbayError('tool_changed', message, { next: { do: 'acceptChange' } });
}

// A pooled session gives each request the same tools, so what was found of one is kept.
const matchedPins = new WeakMap<ServerTool, Definition>();
/** Whether the tool was withheld when its change was last reported. */
const reported = new WeakMap<ServerTool, boolean>();
const knownHashes = new WeakMap<ServerTool, Hashes>();

function hashesOnce(tool: ServerTool): Hashes {
  const hashes = knownHashes.get(tool) ?? hashesOf(tool);
  knownHashes.set(tool, hashes);
  return hashes;
}

export function createGate(
  context: Caller,
  entry: ServerEntry,
  { lock, baseline }: Agreed,
  server: { secrets(): string[]; warnings: Warning[] },
): Gate {
  const pinned = lock && pinsOf(lock, entry);
  const known = new Map(baseline);
  const told = new Set<string>();

  /** The message never holds the new text, since a host may pass it on to a model. */
  function tell(changed: ServerTool, what: string): void {
    const tool = changed.name;
    if (told.has(tool)) return;
    told.add(tool);
    server.warnings.push({ code: 'tool_changed', tool, message: `${quote(tool)} ${what}` });
    // A host that connects for each request would get the event as often.
    const withheld = lock !== undefined;
    if (reported.get(changed) === withheld) return;
    reported.set(changed, withheld);
    emit(context, { type: 'tool.changed', server: entry.name, tool, withheld });
  }

  function isPinned(tool: ServerTool): boolean {
    const pin = pinned?.tools.get(tool.name);
    if (!pin) return false;
    if (matchedPins.get(tool) === pin) return true;
    const matches = matchesPin(pinned, definitionOf(tool, server.secrets()));
    if (matches) matchedPins.set(tool, pin);
    return matches;
  }

  function admits(tool: ServerTool): boolean {
    if (lock) {
      if (isPinned(tool)) return true;
      const why = pinned?.tools.has(tool.name) ? 'differs from its pin' : 'has no pin';
      tell(tool, `${why}, and is withheld until a person locks the agent again.`);
      return false;
    }
    if (!baseline) return true;
    const then = known.get(tool.name);
    const parts = then ? changedParts(then, hashesOnce(tool)) : [];
    if (!then) tell(tool, 'is new since the server was added.');
    if (parts.length > 0) tell(tool, `has changed its ${parts.join(' and ')}.`);
    return true;
  }

  return { enforced: lock !== undefined, pins: pinned?.tools, admits };
}
