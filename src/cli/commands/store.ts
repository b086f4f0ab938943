import { eraseOwner } from '../../erase.js';
import { toTime } from '../../store/audit/read.js';
import { backUp, restoreBackup } from '../../store/backup.js';
import type { Removal, Removed } from '../../store/remove.js';
import { removeRecords } from '../../store/remove.js';
import { messageOf, PatchbayError, type Warning } from '../../system/errors.js';
import { count, quote } from '../../system/text.js';
import { oldAudit, oldHistory } from '../../write/prune.js';
import type { Cli } from '../cli.js';
import { confirms, sqliteFileOf, usageError } from '../cli.js';
import { safe, showWarnings } from '../output.js';

interface DeleteFlags {
  dryRun?: boolean;
  yes?: boolean;
}

interface PruneFlags extends DeleteFlags {
  keep?: number;
  olderThan?: string;
  only?: 'history' | 'audit';
}

function assertWholeStore({ flags }: Cli): void {
  if ([flags.scope, flags.user, flags.agent].every((flag) => flag === undefined)) return;
  throw usageError('A backup holds the whole store.', 'Leave out --scope, --user and --agent.');
}

export async function backup(cli: Cli, file: string): Promise<void> {
  assertWholeStore(cli);
  const summary = await backUp(cli.core, file);
  const { keySource } = cli.core;
  const key = 'file' in keySource ? keySource.file : 'PATCHBAY_SECRET_KEY';
  cli.print({ ok: true, file, ...summary, keyIn: key }, () => [
    safe(`Wrote ${count(summary.records, 'record')} to ${file}.`),
    safe(`Only the key in ${key} opens it. Keep a copy of that key in another place.`),
  ]);
}

export async function restore(cli: Cli, file: string): Promise<void> {
  assertWholeStore(cli);
  const summary = await restoreBackup(cli.core, file, sqliteFileOf(cli));
  cli.print({ ok: true, file, ...summary }, () => [
    `Restored ${count(summary.records, 'record')} as of ${summary.createdAt}.`,
  ]);
}

async function confirmDeletion(cli: Cli<DeleteFlags>, what: string): Promise<void> {
  if (await confirms(cli, `Delete ${what} for good?`)) return;
  if (cli.interactive) throw new PatchbayError('cancelled', 'Nothing was deleted.');
  throw new PatchbayError('consent_required', `This would delete ${what} for good.`, {
    hint: 'Add --yes to do so. Nothing was deleted.',
  });
}

async function shrink({ core }: Cli): Promise<Warning[]> {
  try {
    await core.store.shrink?.();
    return [];
  } catch (error) {
    const message = `The space was not freed. ${messageOf(error)} Run this command again.`;
    return [{ code: 'not_shrunk', message }];
  }
}

async function remove(
  cli: Cli<DeleteFlags>,
  whose: string,
  run: (options: Removal) => Promise<Removed>,
): Promise<void> {
  function describe({ records }: Removed): string {
    const total = Object.values(records).reduce((sum, each) => sum + each, 0);
    const kinds = Object.entries(records).map(([kind, each]) => `${kind}: ${each}`);
    return `${count(total, 'record')} of ${whose} (${kinds.join(', ')})`;
  }
  const { dryRun } = cli.flags;
  const { records } = await run({
    dryRun,
    confirm: (found) => confirmDeletion(cli, describe(found)),
  });
  // Also when nothing was found, since retention or an earlier try may have left free space.
  const warnings = dryRun ? [] : await shrink(cli);
  const outcome = `${dryRun ? 'Would delete' : 'Deleted'} ${describe({ records })}.`;
  cli.print({ ok: true, dryRun, records, warnings }, () => [
    safe(Object.keys(records).length > 0 ? outcome : 'There is nothing to delete.'),
    ...showWarnings(warnings),
  ]);
}

export async function prune(cli: Cli<PruneFlags>): Promise<void> {
  const { keep, olderThan, only, user } = cli.flags;
  if (olderThan === undefined && (keep === undefined || only === 'audit')) {
    throw usageError(
      'Say what is to go.',
      'Give --keep N for history, or --older-than for history and the audit trail.',
    );
  }
  if (user !== undefined) {
    throw usageError('prune takes no --user.', '`patchbay store erase` deletes what is theirs.');
  }
  const agent = cli.namesAgent ? cli.context.agent : undefined;
  const scope = cli.namesAgent ? cli.context.scope : cli.flags.scope;
  const rule = { scope, agent, keep, before: toTime('--older-than', olderThan) };
  const { store } = cli.core;
  const history = only === 'audit' ? [] : await oldHistory(store, rule);
  const audit = only === 'history' ? [] : await oldAudit(store, rule);
  const scopes = scope === undefined ? 'all scopes' : `the scope ${quote(scope)}`;
  await remove(cli, agent ? `the agent ${quote(agent)}` : scopes, (options) =>
    removeRecords(store, [...history, ...audit], options),
  );
}

export async function erase(cli: Cli<DeleteFlags>): Promise<void> {
  const { scope, user } = cli.context;
  if (cli.namesAgent || (cli.flags.scope === undefined && user === undefined)) {
    throw usageError(
      'erase takes a scope or a user, and no agent.',
      'Give --scope NAME, --user NAME, or both.',
    );
  }
  const person = user === undefined ? '' : `the user ${quote(user)} in `;
  await remove(cli, `${person}the scope ${quote(scope)}`, (options) =>
    eraseOwner(cli.core, { scope, user }, options),
  );
}
