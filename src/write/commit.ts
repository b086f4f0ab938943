import { isConfigFile } from '../config/file.js';
import type { AgentConfig } from '../config/schema.js';
import { configHash } from '../config/servers.js';
import type { ConfigStore } from '../config/store.js';
import { isStoredConfig } from '../config/stored.js';
import type { Context } from '../context/context.js';
import type { RecordWrite } from '../store/store.js';
import { reportTo } from '../system/report.js';
import type { RevisionWrites } from './history.js';

/** Records that belong to a write. */
export interface Companions {
  /** Must be stored no later than the config. */
  first: RecordWrite[];
  /** Must be stored no earlier than the config. */
  last: RecordWrite[];
}

interface Swap {
  beforeHash: string;
  after: AgentConfig;
  afterHash: string;
}

/** A swap can commit and then throw, as when its reply is lost. */
async function tookEffect(config: ConfigStore, { beforeHash, afterHash }: Swap): Promise<boolean> {
  try {
    return afterHash !== beforeHash && configHash((await config.read()) ?? {}) === afterHash;
  } catch {
    return false;
  }
}

/**
 * Swaps the config and records its revision, so that a kill at any point leaves no write without
 * one. False when another writer got in between.
 */
export async function commit(
  context: Context,
  plan: Swap,
  revision: RevisionWrites,
  { first, last }: Companions,
): Promise<boolean> {
  const { config, store } = context;
  const { beforeHash, after } = plan;
  if (isStoredConfig(config, store)) {
    return config.swapWith(beforeHash, after, [...first, ...revision.record(), ...last]);
  }
  await store.commit([...first, ...revision.announce()]);
  // The history can tell whether the write has happened even if this fails.
  const settle = (writes: RecordWrite[]) =>
    store.commit(writes).catch(reportTo(context, 'recording a write'));
  let swapped = true;
  try {
    swapped = await config.compareAndSwap(beforeHash, after);
  } catch (error) {
    if (!(await tookEffect(config, plan))) {
      // A host's swap that timed out may yet land, so its revision stays announced.
      if (isConfigFile(config)) await settle(revision.retract());
      throw error;
    }
    reportTo(context, 'swapping a config')(error);
  }
  await settle(swapped ? [...revision.record(), ...last] : revision.retract());
  return swapped;
}
