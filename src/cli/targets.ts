import { relative, sep } from 'node:path';
import pLimit from 'p-limit';
import type { ConfigStore } from '../config/store.js';
import { filesAt, noAgentAt } from '../write/migrate/targets.js';
import { agentFile, mayBeAgent } from './agent-files.js';
import { configName } from './change.js';
import type { Cli } from './cli.js';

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
export async function visitAgents<Result>(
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
  return [...(await Promise.all(visits.values())), ...missing];
}
