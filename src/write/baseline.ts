import type { ServerEntry } from '../config/entry.js';
import { connectionKey } from '../config/servers.js';
import type { Context } from '../context.js';
import { defineTable } from '../store/records.js';
import type { RecordWrite } from '../store/store.js';
import { fingerprint } from '../system/json.js';
import type { Verification, VerifiedTool } from '../verify/connection.js';

/** A server's tools when it was written or last accepted. Kept by connection, so that it survives a rename. */
export type Baseline = [name: string, hashes: VerifiedTool['hashes']][];

const baselines = defineTable<Baseline>('baseline');
const idOf = ({ agent }: Context, entry: ServerEntry): string =>
  fingerprint([agent, connectionKey(entry)]);

export async function readBaseline(
  context: Context,
  entry: ServerEntry,
): Promise<Baseline | undefined> {
  return (await baselines(context).get(idOf(context, entry)))?.data;
}

export function baselineWrite(
  context: Context,
  entry: ServerEntry,
  { tools }: Verification,
): RecordWrite {
  return baselines(context).write(
    idOf(context, entry),
    tools.map(({ name, hashes }) => [name, hashes]),
  );
}
