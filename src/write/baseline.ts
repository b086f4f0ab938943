import type { ServerEntry } from '../config/entry.js';
import { connectionKey } from '../config/servers.js';
import type { Context } from '../context/context.js';
import type { Hashes } from '../mcp/definition.js';
import type { Verification } from '../mcp/verify/connection.js';
import type { Touched } from '../policy/normalise.js';
import { placesOf } from '../policy/same-server.js';
import { defineTable } from '../store/records.js';
import type { RecordWrite } from '../store/store.js';
import { fingerprint, sameJson } from '../system/json.js';

// A baseline holds hashes of all a server's tools. It tells of drift where no pins are enforced.

export type Baseline = [name: string, hashes: Hashes][];

export const PARTS = ['description', 'schema', 'annotations'] as const;

const baselines = defineTable<Baseline>('baseline');

/** By connection, so that it survives a rename. */
const idOf = ({ agent }: Context, entry: ServerEntry): string =>
  fingerprint([agent, connectionKey(entry)]);

export async function readBaseline(
  context: Context,
  entry: ServerEntry,
): Promise<Baseline | undefined> {
  return (await baselines(context).get(idOf(context, entry)))?.data;
}

export function baselineOf({ tools }: Verification): Baseline {
  return tools.map(({ name, hashes }) => [name, hashes]);
}

export function baselineWrite(
  context: Context,
  entry: ServerEntry,
  baseline: Baseline,
): RecordWrite {
  return baselines(context).write(idOf(context, entry), baseline);
}

/** The first release kept no hash of annotations, so its baselines say nothing of them. */
export function changedParts(then: Hashes, now: Hashes): (typeof PARTS)[number][] {
  return PARTS.filter((_, index) => then[index] !== undefined && then[index] !== now[index]);
}

export function withAnnotations(baseline: Baseline, now: Baseline): Baseline {
  const present = new Map(now);
  return baseline.map(([name, [description, schemas, annotations]]) => [
    name,
    [description, schemas, annotations ?? present.get(name)?.[2] ?? ''],
  ]);
}

/** Takes the selected tools as they are now, and leaves the others as they were known. */
export async function acceptTools(
  context: Context,
  entry: ServerEntry,
  verification: Verification,
  isSelected: (tool: string) => boolean,
): Promise<RecordWrite> {
  const now = baselineOf(verification);
  const known = (await readBaseline(context, entry)) ?? now;
  const kept = known.filter(([name]) => !isSelected(name));
  return baselineWrite(context, entry, [...kept, ...now.filter(([name]) => isSelected(name))]);
}

/** A write accepts no change of tools: an entry keeps its baseline, also at a new address. */
export async function baselineAfterWrite(
  context: Context,
  { entry, previous }: Touched,
  verification: Verification,
): Promise<RecordWrite> {
  // A person who adds a server looks at it afresh. A model that adds it again does not.
  const from = previous ?? (context.trust.model ? entry : undefined);
  const isSameServer = from && sameJson(placesOf(from), placesOf(entry));
  const known = isSameServer ? await readBaseline(context, from) : undefined;
  return baselineWrite(context, entry, known ?? baselineOf(verification));
}
