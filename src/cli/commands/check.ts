import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { isConfigFile } from '../../config/file.js';
import type { ConfigStore } from '../../config/store.js';
import type { Context } from '../../context.js';
import { createVault } from '../../credentials/vault.js';
import { emptyLock } from '../../policy/pins/lock.js';
import { memoryStore } from '../../store/memory.js';
import { realPath } from '../../system/paths.js';
import type { LockReader } from '../../write/check.js';
import { checkAgent, findingFor, sharedLister } from '../../write/check.js';
import { lockBeside } from '../agent-files.js';
import type { Cli } from '../cli.js';
import { onGitHub } from '../github.js';
import type { AgentFindings } from '../show-findings.js';
import { annotationsOf, fails, showAgent, showSummary } from '../show-findings.js';
import { projectAgents, visitAgents } from '../targets.js';

interface Flags {
  offline?: boolean;
}

const MOST_AT_ONCE = 64;

/** Pins that only this home knows would pass here and fail in every other checkout. */
const committedLock: LockReader = async ({ config }, policy) =>
  (await lockBeside(config)) ?? (policy.pinTools ? emptyLock() : undefined);

/** Opening a store that is not there would create it, so an empty one stands in for it. */
function standInForStore({ flags, core, context }: Cli): Partial<Context> | undefined {
  const database = flags.database ?? process.env.PATCHBAY_DATABASE_URL;
  if (database || existsSync(join(core.home, 'patchbay.db'))) return undefined;
  const store = memoryStore();
  const { scope, config, keyring } = context;
  const empty = { store, credentials: createVault({ store, scope }, keyring) };
  return isConfigFile(config) ? empty : { ...empty, config: { ...config, read: async () => null } };
}

function printReport(cli: Cli<Flags>, agents: AgentFindings[], lockFlag: string): void {
  const ok = !agents.some(fails);
  if (!ok) cli.fail();
  const report = { ok, agents: agents.map(({ agent, findings }) => ({ agent, findings })) };
  cli.print(report, () => [
    ...agents.flatMap((agent) => showAgent(agent, lockFlag)),
    showSummary(agents, Boolean(cli.flags.offline)),
  ]);
  if (!onGitHub()) return;
  const annotations = agents.flatMap((agent) => annotationsOf(agent, cli.core.limits));
  // The runner reads stderr as well, and with --json, stdout is one value.
  if (cli.flags.json) for (const line of annotations) cli.note(line);
  else cli.print(undefined, () => annotations);
}

export async function check(cli: Cli<Flags>, given: string[]): Promise<void> {
  const list = cli.flags.offline ? undefined : sharedLister();
  const standIn = standInForStore(cli);

  async function findingsOf(config: ConfigStore): Promise<AgentFindings['findings']> {
    const context = { ...(await cli.contextOf(config)), ...standIn };
    if (!isConfigFile(config)) return (await checkAgent(context, list)).findings;
    const { findings } = await checkAgent({ ...context, config }, list, committedLock);
    const { project } = await cli.workplaceOf(config.id);
    const first = project?.clients.length ? project.agents[0] : undefined;
    if (!project || !first || realPath(first) !== config.id) return findings;
    const { staleFiles } = await import('./check-synced.js');
    const stale = await staleFiles({ ...context, config }, project).catch(failure);
    // An agent that cannot be read is the same finding for both.
    const known = new Set(findings.map(({ message }) => message));
    return [...findings, ...stale.filter(({ message }) => !known.has(message))];
  }
  const failure = (error: unknown) => [findingFor(cli.context, error)];

  const targets = given.length > 0 ? given : projectAgents(cli);
  const agents = await visitAgents<AgentFindings>(cli, targets, {
    atOnce: list ? MOST_AT_ONCE : 1,
    agent: async (agent, config) => ({ agent, findings: await findingsOf(config).catch(failure) }),
    missing: (agent, error) => ({ agent, findings: failure(error), isMissing: true }),
  });
  agents.sort((a, b) => (a.agent < b.agent ? -1 : 1));
  printReport(cli, agents, cli.flags.agent && targets.length === 0 ? '--agent' : '--config');
}
