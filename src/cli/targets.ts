import { existsSync, readFileSync, statSync } from 'node:fs';
import { relative, sep } from 'node:path';
import pLimit from 'p-limit';
import { type ConfigFile, configFile, isConfigFile } from '../config/file.js';
import type { AgentConfig } from '../config/schema.js';
import type { ConfigStore } from '../config/store.js';
import type { Context } from '../context/context.js';
import { createVault } from '../credentials/vault.js';
import { memoryStore } from '../store/memory.js';
import type { Limits } from '../system/limits.js';
import { filesAt, noAgentAt } from '../write/migrate/targets.js';
import type { Cli } from './cli.js';
import { configName, sqliteFileOf } from './cli.js';

export interface Visitor<Result> {
  agent(name: string, config: ConfigStore): Promise<Result>;
  /** For a target that matches no agent. */
  missing(target: string, error: unknown): Result;
  atOnce: number;
}

/** The project's agents, unless the flags name one. */
export function projectAgents({ project, namesAgent }: Cli): string[] {
  return namesAgent ? [] : (project?.agents.map((file) => relative('.', file)) ?? []);
}

/** Visits each agent at the targets once. Without targets, that is the one of the flags. */
export async function visitAgents<Result extends { agent: string }>(
  cli: Cli,
  targets: readonly string[],
  visitor: Visitor<Result>,
): Promise<Result[]> {
  if (targets.length === 0) return [await visitor.agent(configName(cli), cli.context.config)];
  const { limits } = cli.core;
  const limit = pLimit(visitor.atOnce);
  const visits = new Map<string, Promise<Result>>();
  const missing: Result[] = [];
  const workingFolder = process.cwd() + sep;
  const nameOf = (path: string): string =>
    path.startsWith(workingFolder) ? path.slice(workingFolder.length) : relative('.', path);

  /** Says whether the file is an agent. One that was named is, whatever it holds. */
  async function visit(path: string, isNamed: boolean): Promise<boolean> {
    const name = nameOf(path);
    const config = agentFile(name, limits);
    if (visits.has(config.id)) return true;
    if (!isNamed && !(await mayBeAgent(config, limits))) return false;
    if (!visits.has(config.id)) visits.set(config.id, visitor.agent(name, config));
    await visits.get(config.id);
    return true;
  }

  async function visitTarget(target: string): Promise<void> {
    const files = await filesAt(target);
    const found = await Promise.all(files.map((file) => limit(visit, file, file === target)));
    if (files.length > 0 && !found.includes(true)) throw noAgentAt(target);
  }

  // A shell turns a glob into one target for each file, so targets run side by side as well.
  await Promise.all(
    targets.map((target) =>
      visitTarget(target).catch((error) => missing.push(visitor.missing(target, error))),
    ),
  );
  if (visits.size === 0 && missing.length === 0) {
    return targets.map((target) => visitor.missing(target, noAgentAt(target)));
  }
  const results = [...(await Promise.all(visits.values())), ...missing];
  return results.sort((a, b) => (a.agent < b.agent ? -1 : 1));
}

/** Opening a store that is not there would create it, so an empty one stands in for it. */
export function standInForStore(cli: Cli): Partial<Context> | undefined {
  const file = sqliteFileOf(cli);
  if (!file || existsSync(file)) return undefined;
  const store = memoryStore();
  const { scope, config, keyring } = cli.context;
  // A vault's list checks the key, which opens the real store.
  const credentials = { ...createVault({ store, scope }, keyring), list: async () => [] };
  const empty = { store, credentials };
  return isConfigFile(config) ? empty : { ...empty, config: { ...config, read: async () => null } };
}

/** An agent file for a command that only reads. It is parsed once. */
function agentFile(path: string, limits: Limits): ConfigFile {
  const file = configFile(path, { limits });
  let value: Promise<AgentConfig | null> | undefined;
  return { ...file, read: () => (value ??= file.read()) };
}

/** For a file that may not parse. Empty if it cannot be read as text at all. */
export function textOf(file: string, limits: Limits): string {
  try {
    if (statSync(file).size > limits.configBytes) return '';
    // Without its zero bytes, UTF-16 is readable enough to look for a word or count lines.
    return readFileSync(file, 'utf8').replaceAll('\0', '');
  } catch {
    return '';
  }
}

/** A file has to have servers or a lock, or else be damaged in a way that may hide its servers. */
async function mayBeAgent(file: ConfigFile, limits: Limits): Promise<boolean> {
  const hasServers = await file.read().then(
    (config) => config?.mcpServers !== undefined,
    () => {
      const text = textOf(file.id, limits);
      return text === '' || text.includes('mcpServers');
    },
  );
  return hasServers || existsSync(`${file.id}.lock`);
}
