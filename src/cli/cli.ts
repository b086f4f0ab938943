import { join, relative } from 'node:path';
import type { Project } from '../clients/project/project.js';
import type { ServerEntry } from '../config/entry.js';
import { configFile } from '../config/file.js';
import type { AgentConfig } from '../config/schema.js';
import { indexOfServer, serversOf, validEntries } from '../config/servers.js';
import type { ConfigStore } from '../config/store.js';
import type { Context } from '../context/context.js';
import type { LoginSettings } from '../context/credential.js';
import type { Core, CoreOptions } from '../core.js';
import type { OtherAgents } from '../credentials/usage.js';
import { ignore } from '../system/async.js';
import { invalidInput, PatchbayError } from '../system/errors.js';
import { shellWords } from '../system/text.js';

/** The flags that every command takes, and those of many: `--yes`, and the settings of a login. */
export interface CommonFlags extends Omit<LoginSettings, 'authParams'> {
  authParam?: string[];
  config: string;
  agent?: string;
  scope?: string;
  user?: string;
  database?: string;
  bundles?: string[];
  bundleEnv?: string[];
  catalog?: string[];
  allowHost?: string[];
  policy?: string[];
  caFile?: string;
  clientCert?: string;
  clientKey?: string;
  liveRegistry?: string | boolean;
  healthChecks?: boolean;
  audit?: boolean;
  compact?: boolean;
  json?: boolean;
  yes?: boolean;
}

/** What holds for the agents in one folder: their project, the flags and the settings. */
export interface Workplace {
  project?: Project;
  options: CoreOptions;
  core: Core;
}

/** What a command works with. */
export interface Cli<Flags = unknown> extends Workplace {
  flags: CommonFlags & Flags;
  /** Whether `--config` or `--agent` was given. */
  namesAgent: boolean;
  /** The agent that the flags name, with the operator's trust. */
  context: Context;
  /** The same with a model's trust, and nobody to ask. */
  model(): Context;
  /** The operator's context for any agent, under that agent's own project. */
  contextOf(config: ConfigStore): Promise<Context>;
  /** What holds for a file, given by its real path. */
  workplaceOf(file: string): Promise<Workplace>;
  /** Whether a person is there to answer prompts. */
  interactive: boolean;
  /**
   * Prints the command's result: the value with `--json`, and otherwise the lines. If it has
   * `ok: false`, the command exits with 1.
   */
  print(value: object, lines?: () => readonly string[]): void;
  /** Prints on the way, except under `--json`. */
  say(lines: readonly string[]): void;
  /** Prints on stderr, and so under `--json` too. */
  warn(warnings?: readonly { message: string }[]): void;
  /** Tells the person something on the way, on stderr. */
  note(text: string): void;
  readStdin(): Promise<string>;
  /** Makes the command exit with 1 once it has printed its result. */
  fail(): void;
  close(): Promise<void>;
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

/** The agent's config. One that is not there yet is empty. */
export async function configOf({ context }: Cli): Promise<AgentConfig> {
  return (await context.config.read()) ?? {};
}

/** The entry as it is written, valid or not. Throws if there is none of this name. */
export async function entryNamed(cli: Cli, name: string): Promise<unknown> {
  const config = await configOf(cli);
  return serversOf(config)[indexOfServer(config, name)];
}

/** A damaged file must not keep a person from their vault. */
export async function readableEntries(cli: Cli): Promise<ServerEntry[]> {
  return validEntries((await configOf(cli).catch(ignore)) ?? {});
}

/** The agent of the flags, and those of the project. */
export function agentFiles(cli: Cli): OtherAgents {
  const { config } = cli.context;
  const files = (cli.project?.agents ?? []).map((path) => configFile(path, cli.core));
  const others = files.filter(({ id }) => id !== config.id);
  return new Map([
    [configName(cli), config],
    ...others.map((file) => [relative('.', file.id), file] as const),
  ]);
}

/** True for `--yes`, or else for a yes from the person, if one is there. */
export async function confirms({ flags, interactive }: Cli, question: string): Promise<boolean> {
  if (flags.yes) return true;
  return interactive && (await import('./prompts.js')).confirm(question, false);
}

/** The store's file, which may not exist yet. With PostgreSQL there is none. */
export function sqliteFileOf({ flags, core }: Cli): string | undefined {
  const database = flags.database ?? process.env.PATCHBAY_DATABASE_URL;
  return database ? undefined : join(core.home, 'patchbay.db');
}

/** The command then exits with 2. */
export function usageError(message: string, hint?: string): PatchbayError {
  return new PatchbayError('usage', message, { hint });
}

/** The values of a flag that takes `NAME=value`, by name. */
export function pairsOf(flag: string, texts: readonly string[]): Record<string, string> {
  const pairs = texts.map((text) => {
    const [, name, value = ''] = /^([^=]+)=(.*)$/s.exec(text) ?? [];
    if (name === undefined) throw usageError(`${flag} takes NAME=value.`);
    return [name, value];
  });
  return Object.fromEntries(pairs);
}
