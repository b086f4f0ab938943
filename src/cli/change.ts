import { previewDiff } from '../config/diff.js';
import { configHash } from '../config/servers.js';
import type { Warning } from '../system/errors.js';
import { maskSecrets } from '../system/mask.js';
import type { EditOptions } from '../write/editor.js';
import { editing } from '../write/editor.js';
import type { WriteResult } from '../write/result.js';
import type { Cli } from './cli.js';
import { configName, configOf } from './cli.js';
import { colorDiff, safe, showError, showWarnings } from './output.js';
import * as prompts from './prompts.js';

export interface WriteFlags {
  dryRun?: boolean;
  verify?: boolean;
}

/**
 * Tries the write, shows its diff, asks a person who is there, and makes it. Prints nothing under
 * `--json`.
 */
export async function confirmAndWrite(
  cli: Cli<WriteFlags>,
  write: (options: EditOptions) => Promise<WriteResult>,
): Promise<WriteResult> {
  const { json, dryRun, yes, verify } = cli.flags;
  const options = { noVerify: verify === false || undefined, dryRun };
  if (json) return write(options);

  const asks = cli.interactive && !yes && !dryRun;
  // What a person agrees to is this diff, so the config must not have moved on meanwhile.
  const seen = asks ? { baseConfigHash: configHash(await configOf(cli)) } : {};
  const tried = await write({ ...options, ...seen, dryRun: true });
  if (!tried.ok) return tried;
  const diff = await previewDiff(cli.context.config, tried.config);
  cli.say([...(diff ? [colorDiff(diff)] : []), ...showWarnings(tried.warnings)]);
  if (dryRun || tried.changes.length === 0) return tried;
  if (asks && !(await prompts.confirm(`Write this to ${configName(cli)}?`))) return tried;
  const written = await write({ ...options, ...seen });
  // Some arise only as it is written. A sync has told of its own failures.
  const shown = new Set(tried.warnings.map(({ message }) => message));
  const isNew = ({ code, message }: Warning): boolean =>
    code !== 'sync_failed' && !shown.has(message);
  if (written.ok) cli.say(showWarnings(written.warnings.filter(isNew)));
  return written;
}

/** Prints how a write ended, and says whether the config changed. `more` goes into its JSON. */
export function reportWrite(cli: Cli, result: WriteResult, done: string, more?: object): boolean {
  if (result.ok) {
    const outcome = result.dryRun ? 'Nothing was written.' : safe(done);
    cli.print({ ...result, config: maskSecrets(result.config), ...more }, () => [
      result.changes.length === 0 ? 'Nothing to change.' : outcome,
    ]);
    return result.revision !== undefined;
  }
  cli.print({ ...result, ...more });
  const errors = result.errors.map(({ path, message }) =>
    showError(`${path && `${path}: `}${message}`),
  );
  if (!cli.flags.json) cli.note([...errors, `${configName(cli)} was not changed.`].join('\n'));
  return false;
}

export function confirmAndPatch(
  cli: Cli<WriteFlags>,
  operations: unknown,
  more?: EditOptions,
): Promise<WriteResult> {
  return confirmAndWrite(cli, (options) =>
    editing(cli.context).patch(operations, { ...options, ...more }),
  );
}
