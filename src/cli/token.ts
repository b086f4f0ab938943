import { join } from 'node:path';
import { secretFile } from '../system/files.js';

/** `PATCHBAY_TOKEN`, or else one that is generated once and kept in the home. `file` says where. */
export async function accessToken(home: string): Promise<{ token: string; file?: string }> {
  const given = process.env.PATCHBAY_TOKEN?.trim();
  if (given) return { token: given };
  const file = join(home, 'token');
  return { token: await secretFile(file), file };
}

/** A log that others may read gets the path of the token, and only a terminal the token itself. */
export function describeToken({ token, file }: { token: string; file?: string }): string {
  if (!file) return 'Token: from PATCHBAY_TOKEN';
  return process.stderr.isTTY ? `Token: ${token} (kept in ${file})` : `Token: in ${file}`;
}
