import type { AgentConfig } from '../config/schema.js';
import { traitsOf } from '../config/store.js';
import { keepsDigits } from '../config/stored.js';
import type { Context } from '../context/context.js';
import { serverFromJson } from '../policy/pins/lock-format.js';
import type { Warning } from '../system/errors.js';
import { PatchbayError } from '../system/errors.js';
import { longNumbersIn } from '../system/exact-json.js';
import { quote } from '../system/text.js';
import { overlap, revert } from './delta.js';
import type { FullRevision } from './history.js';
import { getRevision, listRevisions, TEXTS_LABEL } from './history.js';
import { reversed } from './repins.js';
import type { WriteResult } from './result.js';
import { type WriteOptions, writeConfig } from './write.js';

/**
 * The writes that are no undo and have not been undone, newest first. So undoing twice goes back
 * two steps.
 */
async function* standing(context: Context): AsyncGenerator<FullRevision, undefined> {
  const undone = new Set<string>();
  let page = await listRevisions(context);
  while (page.length > 0) {
    for (const revision of page) {
      if (undone.has(revision.id)) continue;
      if (!revision.undoes) yield revision;
      for (const id of revision.undoes?.split(' ') ?? []) undone.add(id);
    }
    page = await listRevisions(context, { before: page.at(-1)?.id });
  }
}

/** The way out when what these revisions wrote has been changed since. */
async function wayPast(context: Context, revisions: FullRevision[]): Promise<string> {
  const ids = revisions.map(({ id }) => id);
  const deltas = revisions.flatMap((revision) => revision.deltas);
  for await (const later of standing(context)) {
    if (ids.every((id) => later.id <= id)) break;
    const isInTheWay = later.deltas.some((delta) => deltas.some((own) => overlap(delta, own)));
    if (isInTheWay && !ids.includes(later.id)) return `Undo the later write ${later.id} first.`;
  }
  return 'No write in this history did that. Take it back where it was made, such as in git, or edit the config.';
}

/** The revisions with these ids, newest first, or without ids the last write that still stands. */
async function revisionsToUndo(context: Context, ids: readonly string[]): Promise<FullRevision[]> {
  const unknown = (message: string): Error =>
    new PatchbayError('unknown_revision', message, {
      hint: 'Its history lists the revisions. One that was pruned cannot be undone.',
    });
  if (ids.length === 0) {
    const last = (await standing(context).next()).value;
    if (!last) throw unknown('There is nothing to undo.');
    return [last];
  }
  const newestFirst = ids.toSorted().reverse();
  const found = await Promise.all(newestFirst.map((id) => getRevision(context, id)));
  const revisions = found.filter((revision) => revision !== undefined);
  if (revisions.length < found.length) {
    throw unknown(`This agent has no revision ${ids.map(quote).join(', ')}.`);
  }
  return revisions;
}

/** Earlier releases recorded a config with its long numbers rounded. */
function assertNotRounded({ id, deltas }: FullRevision): void {
  const digits = longNumbersIn(JSON.stringify(deltas.map(({ before }) => before)))[0]?.[0];
  if (digits === undefined) return;
  const message = `The revision ${id} has only ${digits} for a number, which may be rounded.`;
  throw new PatchbayError('cannot_edit', message, { hint: 'Take that write back by hand.' });
}

/** Reverts these revisions, or else the last write, as one new write under the same rules. */
export async function undo(
  context: Context,
  ids: readonly string[],
  options: WriteOptions = {},
): Promise<WriteResult> {
  const revisions = await revisionsToUndo(context, ids);
  const undoes = revisions.map(({ id }) => id).join(' ');
  async function edit(before: AgentConfig, warnings: Warning[]): Promise<AgentConfig> {
    if (keepsDigits(context.config)) revisions.forEach(assertNotRounded);
    for (const { run } of revisions.filter((revision) => revision.run)) {
      const message =
        `This write was part of the migration run ${run}, ` +
        'which still counts as applied here and will not be repeated.';
      warnings.push({ code: 'still_recorded', message });
    }
    try {
      return revisions.reduce((config, { deltas }) => revert(config, deltas), before);
    } catch (error) {
      if (!(error instanceof PatchbayError)) throw error;
      throw new PatchbayError(error.code, error.message, {
        hint: await wayPast(context, revisions),
      });
    }
  }
  // Deleting an empty agent changed no value, and undoing that must still bring it back.
  const always = revisions.some(({ deltas }) => deltas.length === 0);
  const restoredPins = revisions.flatMap(({ id, lostPins = [] }) =>
    lostPins.map((json) => serverFromJson(json.name, json, `The revision ${id}`)),
  );
  // Only a migration's revisions are undone together, and those accept nothing.
  const repins = revisions[0]?.repins && reversed(revisions[0].repins);
  const sealed = revisions.flatMap(({ texts }) => texts ?? []);
  const texts = await Promise.all(sealed.map((each) => context.keyring.open(each, TEXTS_LABEL)));
  const config = traitsOf(context.config).restoring?.(texts) ?? context.config;
  return writeConfig({ ...context, config }, edit, {
    ...options,
    undoes,
    always,
    restoredPins,
    repins,
  });
}
