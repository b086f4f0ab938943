// What a write would change about what may run.

import type { ServerEntry } from '../config/entry.js';
import { earlierEntries } from '../config/renames.js';
import { namedTools, validEntries } from '../config/servers.js';
import type { Definition } from '../mcp/definition.js';
import { definitionsIn } from '../mcp/verify/connection.js';
import { type Access, accessOf, blankTool } from '../policy/access.js';
import type { AgentPins } from '../policy/pins/lock.js';
import { applyEdit, serverPins } from '../policy/pins/lock.js';
import { reachOf, runsFreely, shows } from '../policy/reach.js';
import type { Findings, Review } from '../policy/rule.js';

/** A tool whose access changes. One that the server does not have counts as hidden. */
export interface Effect {
  server: string;
  /** Absent for the tools that the entry does not name, such as those that come later. */
  tool?: string;
  before: Access;
  after: Access;
}

function accessOfOthers(entry: ServerEntry | undefined): Access {
  // No tool has the empty name.
  if (!entry || !shows(reachOf(entry), '')) return 'hidden';
  return runsFreely(reachOf(entry), '') ? 'free' : 'approval';
}

export async function effectsOf(review: Review, findings: Required<Findings>): Promise<Effect[]> {
  const { policy, subjects } = review;
  const held = await review.pins();
  const lock = findings.pins.reduce((each, { edit }) => applyEdit(each, edit), held.lock);
  const entries = validEntries(review.after);
  const earlier = earlierEntries(review.configured(), entries);

  function judged(entry: ServerEntry, pins: AgentPins, listed: Definition[]): Map<string, Access> {
    const { tools } = accessOf({ entry, policy, pins: serverPins(pins, entry), listed });
    return new Map(tools.flatMap((tool) => (tool.listed ? [[tool.name, tool.access]] : [])));
  }
  /** Without the server's list: the pinned tools, and those that these entries name. */
  function known(was: ServerEntry | undefined, naming: (ServerEntry | undefined)[]): Definition[] {
    const named = naming.flatMap((each) => (each ? namedTools(each) : []));
    const pinned = (was && serverPins(held, was).pinned?.tools.values()) ?? [];
    return [...named.map(({ tool }) => blankTool(tool)), ...pinned];
  }

  return subjects.flatMap(({ entry, verification, reconnects }) => {
    const server = entry.name;
    const was = earlier.get(entries.find(({ name }) => name === server) ?? entry);
    const listed = verification ? definitionsIn(verification) : known(was, [was, entry]);
    const listedBefore = reconnects && verification ? known(was, [was]) : listed;
    const before = was ? judged(was, held, listedBefore) : new Map<string, Access>();
    const after = judged(entry, { ...held, lock }, listed);
    const named = [...new Set([...before.keys(), ...after.keys()])].map(
      (tool): Effect => ({
        server,
        tool,
        before: before.get(tool) ?? 'hidden',
        after: after.get(tool) ?? 'hidden',
      }),
    );
    const others = { server, before: accessOfOthers(was), after: accessOfOthers(entry) };
    return [...named, others].filter((effect) => effect.before !== effect.after);
  });
}
