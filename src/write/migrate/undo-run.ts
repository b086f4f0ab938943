import { isAbsolute } from 'node:path';
import { configFile } from '../../config/file.js';
import type { Fault } from '../../config/schema.js';
import { storedConfig } from '../../config/stored.js';
import type { Context } from '../../context/context.js';
import { exclusively } from '../../store/lease.js';
import { PatchbayError } from '../../system/errors.js';
import { quote } from '../../system/text.js';
import { listRevisions, revisionsOfRun } from '../history.js';
import { refused } from '../result.js';
import { undo } from '../undo.js';
import type { WriteOptions } from '../write.js';
import { openLedgers } from './ledger.js';
import { alike, labelOf } from './run.js';

export interface UndoneAgent {
  agent: string;
  ok: boolean;
  /** Set when an earlier undo had reverted it. */
  already?: true;
  errors?: Fault[];
}

/**
 * Reverts a run's write to each agent that has not been edited there since. Its migrations are then
 * pending again.
 */
export function undoRun(
  base: Context,
  run: string,
  options: WriteOptions,
  contextOf = alike(base),
): Promise<UndoneAgent[]> {
  const ledgers = openLedgers(base);
  async function undoOne(agent: string, revision: string): Promise<UndoneAgent> {
    const config = isAbsolute(agent) ? configFile(agent, base) : storedConfig(base, agent);
    let context: Context = { ...base, config, agent };
    try {
      context = { ...(await contextOf(config)), agent };
      const ledger = await ledgers.of(config);
      // An undo that was cut off can be run again.
      if (!ledger.entries.some((entry) => entry.run === run)) {
        return { agent: labelOf(config), ok: true, already: true };
      }
      // Its write may have been undone by itself, which leaves only the ledger to change.
      const [latest] = await listRevisions(context, { limit: 1 });
      const result =
        latest?.undoes === revision
          ? undefined
          : await undo(context, [revision], { ...options, note: `undo ${run}` });
      if (result && !result.ok) return { agent: labelOf(config), ok: false, errors: result.errors };
      if (!options.dryRun) await ledger.add({ state: 'undone', run });
      await ledgers.flush();
      return { agent: labelOf(config), ok: true };
    } catch (error) {
      return { agent: labelOf(config), ok: false, errors: refused(context, error).errors };
    }
  }

  return exclusively(base, 'migrate', async () => {
    const agents: UndoneAgent[] = [];
    for await (const { agent, revision } of revisionsOfRun(base, run)) {
      agents.push(await undoOne(agent, revision));
    }
    if (agents.length > 0) return agents;
    throw new PatchbayError(
      'unknown_revision',
      `The run ${quote(run)} wrote nothing that this store knows of.`,
      {
        hint:
          'A run can be undone only with the PATCHBAY_HOME or database that it was made with, ' +
          'and until its history is pruned.',
      },
    );
  });
}
