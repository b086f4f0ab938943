import type { AgentConfig } from '../config/schema.js';
import { isStoredConfig } from '../config/stored.js';
import type { EventContext, Uses } from '../context.js';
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

/**
 * Swaps the config and records its revision, so that a kill at any point leaves no write without
 * one. False when another writer got in between.
 */
export async function commit(
  context: EventContext & Uses<'store'>,
  { beforeHash, after }: { beforeHash: string; after: AgentConfig },
  revision: RevisionWrites,
  { first, last }: Companions,
): Promise<boolean> {
  const { config, store } = context;
  if (isStoredConfig(config, store)) {
    return config.swapWith(beforeHash, after, [...first, ...revision.record(), ...last]);
  }
  await store.commit([...first, ...revision.announce()]);
  let swapped = false;
  try {
    swapped = await config.compareAndSwap(beforeHash, after);
    return swapped;
  } finally {
    // The write has happened or not by now, and the history can tell which even if this fails.
    const settled = swapped ? [...revision.record(), ...last] : revision.retract();
    await store.commit(settled).catch(reportTo(context, 'recording a write'));
  }
}
