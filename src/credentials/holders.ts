// Which agents have a credential. An agent in a file cannot be looked up, so each is noted.

import { basename, dirname, isAbsolute, join } from 'node:path';
import { isPersonal } from '../context/credential.js';
import type { Scoped } from '../store/records.js';
import { defineTable } from '../store/records.js';

const holders = defineTable<{ agents: string[] }>('credential-holders');

/** A person's own credential is for all of their agents. */
export async function noteHolder(where: Scoped, id: string, agent: string): Promise<void> {
  if (isPersonal(id)) return;
  const known = await holders(where).get(id);
  const agents = known?.data.agents ?? [];
  if (agents.includes(agent)) return;
  const isSaved = await holders(where).put(
    id,
    { agents: [...agents, agent] },
    { ifVersion: known?.version ?? null },
  );
  if (!isSaved) await noteHolder(where, id, agent);
}

export async function holdersOf(where: Scoped, id: string): Promise<string[]> {
  return (await holders(where).get(id))?.data.agents ?? [];
}

export async function forgetHolders(where: Scoped, id: string): Promise<void> {
  await holders(where).put(id, null);
}

/** An agent's id as a person knows it. That of a file is its whole path. */
export function showAgent(id: string): string {
  return isAbsolute(id) ? join(basename(dirname(id)), basename(id)) : id;
}
