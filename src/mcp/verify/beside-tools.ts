// What a server offered beside tools when it was last verified. `patchbay run` serves none of it.

import type { ServerEntry } from '../../config/entry.js';
import type { Scoped } from '../../store/records.js';
import { defineTable } from '../../store/records.js';
import type { RecordWrite } from '../../store/store.js';
import { fingerprint, own } from '../../system/json.js';

const offers = defineTable<string[]>('beside-tools');
const KEPT_MS = 90 * 24 * 3600_000;

const idOf = (entry: ServerEntry): string =>
  fingerprint(['url', 'command', 'args', 'bundle'].map((key) => own(entry, key) ?? null));

export function besideToolsWrite(
  where: Scoped,
  entry: ServerEntry,
  offered: string[],
): RecordWrite {
  return offers(where).write(idOf(entry), offered.length > 0 ? offered : null, { ttlMs: KEPT_MS });
}

export async function offeredBesideTools(where: Scoped, entry: ServerEntry): Promise<string[]> {
  return (await offers(where).get(idOf(entry)))?.data ?? [];
}
