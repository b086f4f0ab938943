import { previewDiff } from '../config/diff.js';
import type { AgentConfig } from '../config/schema.js';
import { configHash } from '../config/servers.js';
import { invalidInput } from '../system/errors.js';
import { maskSecrets } from '../system/mask.js';
import { shellWords } from '../system/text.js';
import type { EditOptions } from '../write/editor.js';
import type { Refused, WriteResult } from '../write/result.js';
import type { Cli } from './cli.js';
import { colorDiff, errorColors, safe, showWarnings } from './output.js';

export interface WriteFlags {
  dryRun?: boolean;
  verify?: boolean;
}

function showRefusal({ errors }: Pick<Refused, 'errors'>): string[] {
  return errors.map(
    ({ path, message }) =>
      `${errorColors.red('error:')} ${safe(`${path && `${path}: `}${message}`)}`,
  );
}

export const configName = ({ flags }: Cli): string => flags.agent ?? flags.config;

/** A command to suggest, for the agent and the records that this one works on. */
export function commandFor({ flags, namesAgent }: Cli, ...words: string[]): string {
  const config = namesAgent && !flags.agent ? flags.config : undefined;
  const given = Object.entries({
    config,
    agent: flags.agent,
    scope: flags.scope,
    user: flags.user,
  });
  const same = given.flatMap(([flag, value]) => (value === undefined ? [] : [`--${flag}`, value]));
  return shellWords(['patchbay', ...words, ...same]);
}

/** For a command that has nothing to do without an agent. */
export async function requireConfig(cli: Cli): Promise<AgentConfig> {
  const config = await cli.context.config.read();
  if (config) return config;
  throw invalidInput(`There is no ${configName(cli)}.`, 'Name the agent with --config.');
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
  const seen = asks ? { baseConfigHash: configHash((await cli.context.config.read()) ?? {}) } : {};
  const tried = await write({ ...options, ...seen, dryRun: true });
  if (!tried.ok) return tried;
  const diff = await previewDiff(cli.context.config, tried.config);
  cli.print(undefined, () => [...(diff ? [colorDiff(diff)] : []), ...showWarnings(tried.warnings)]);
  if (dryRun || tried.changes.length === 0) return tried;
  if (
    asks &&
    !(await (await import('./prompts.js')).confirm(`Write this to ${configName(cli)}?`))
  ) {
    return tried;
  }
  return write({ ...options, ...seen });
}

/** Prints how a write ended, and says whether the config changed. */
export function reportWrite(cli: Cli<WriteFlags>, result: WriteResult, done: string): boolean {
  if (!result.ok) {
    cli.fail();
    cli.print(result, () => []);
    if (!cli.flags.json) {
      cli.note([...showRefusal(result), `${configName(cli)} was not changed.`].join('\n'));
    }
    return false;
  }
  const outcome =
    result.changes.length === 0
      ? 'Nothing to change.'
      : result.dryRun
        ? 'Nothing was written.'
        : safe(done);
  cli.print({ ...result, config: maskSecrets(result.config) }, () => [outcome]);
  return result.revision !== undefined;
}
