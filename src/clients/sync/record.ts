// A direct entry looks like anyone's, and some clients refuse a key that would mark it. So those
// that we wrote are listed in a file that is committed, where every clone finds them.

import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import * as z from 'zod';
import { findConflict, sidesOfConflict } from '../../config/edit/text.js';
import { SYNCED_FILE } from '../../config/file.js';
import { decodeText } from '../../system/encoding.js';
import { PatchbayError } from '../../system/errors.js';
import { readIfPresent, updateFile } from '../../system/files.js';

const recordSchema = z.object({
  format: z.literal(1),
  direct: z.array(
    z.object({ client: z.string(), name: z.string(), from: z.string(), wrote: z.string() }),
  ),
});

/** `from` and `wrote` are hashes of the agent's entry and of the client's. */
export type DirectEntry = z.infer<typeof recordSchema>['direct'][number];

/** After a merge with conflicts, it gives what either side wrote. */
export async function readRecord(
  root: string,
): Promise<{ direct: DirectEntry[]; hasMarkers: boolean }> {
  const bytes = await readIfPresent(join(root, SYNCED_FILE));
  if (!bytes) return { direct: [], hasMarkers: false };
  try {
    const { text } = decodeText(bytes, SYNCED_FILE);
    const hasMarkers = findConflict(text) >= 0;
    const sides = hasMarkers ? sidesOfConflict(text) : [text];
    const all = sides.flatMap((side) => recordSchema.parse(JSON.parse(side)).direct);
    const byEntry = new Map(all.map((each) => [JSON.stringify([each.client, each.name]), each]));
    return { direct: [...byEntry.values()], hasMarkers };
  } catch {
    throw new PatchbayError('unreadable_file', `${SYNCED_FILE} is not as sync wrote it.`, {
      hint: 'Restore it from version control, or delete it.',
    });
  }
}

export async function writeRecord(root: string, direct: DirectEntry[]): Promise<void> {
  const file = join(root, SYNCED_FILE);
  if (direct.length === 0) return rm(file, { force: true });
  await updateFile(file, () => Buffer.from(`${JSON.stringify({ format: 1, direct }, null, 2)}\n`));
}
