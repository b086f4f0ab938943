import { existsSync } from 'node:fs';
import { relative } from 'node:path';
import type { ClientFile } from '../../clients/in-place.js';
import { isConfigFile } from '../../config/file.js';
import type { ConfigStore } from '../../config/store.js';
import type { Context } from '../../context/context.js';
import { createVault } from '../../credentials/vault.js';
import type { CheckFinding } from '../../policy/check.js';
import { checkAgent, findingFor } from '../../policy/check.js';
import { reportingVerifier } from '../../policy/connect.js';
import type { AgentPins } from '../../policy/pins/lock.js';
import { EMPTY_LOCK } from '../../policy/pins/lock.js';
import { readCommittedPins, readPins } from '../../policy/pins/lock-store.js';
import { requireConsentUnstored } from '../../requests/consent.js';
import { memoryStore } from '../../store/memory.js';
import { realPath } from '../../system/paths.js';
import type { Cli } from '../cli.js';
import {
  clientFileOf,
  mayBeClientFile,
  noteLeftOut,
  readInPlace,
  variableGate,
} from '../client-file.js';
import { onGitHub } from '../github.js';
import type { AgentFindings } from '../show-findings.js';
import { annotationsOf, fails, showAgent, showSummary } from '../show-findings.js';
import { sqliteFileOf } from '../sqlite-file.js';
import { projectAgents, visitAgents } from '../targets.js';

interface Flags {
  offline?: boolean;
}

const MOST_AT_ONCE = 64;

const UNPINNED: AgentPins = { lock: EMPTY_LOCK, level: 'off' };

/** Where a file has to be locked, pins that only this home knows would fail in every other checkout. */
async function pinsOfFile(context: Context, offline?: boolean): Promise<AgentPins> {
  const committed = await readCommittedPins(context);
  if (committed) return committed;
  if ((await context.policy()).pinTools) return { lock: EMPTY_LOCK, level: 'locked' };
  return offline ? UNPINNED : readPins(context);
}

/** Opening a store that is not there would create it, so an empty one stands in for it. */
function standInForStore(cli: Cli): Partial<Context> | undefined {
  const file = sqliteFileOf(cli);
  if (!file || existsSync(file)) return undefined;
  const store = memoryStore();
  const { scope, config, keyring } = cli.context;
  // A vault's list checks the key, which opens the real store.
  const credentials = { ...createVault({ store, scope }, keyring), list: async () => [] };
  const empty = { store, credentials };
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
  const verifier = cli.flags.offline ? undefined : reportingVerifier();
  const standIn = standInForStore(cli);

  async function checkInPlace(base: Context, file: ClientFile): Promise<CheckFinding[]> {
    const { context, leftOut } = await readInPlace(
      base,
      file,
      verifier && variableGate(cli, requireConsentUnstored),
    );
    // It can have no lock, so it is not told to get one.
    const { findings } = await checkAgent(context, { verifier, pins: async () => UNPINNED });
    noteLeftOut(
      cli,
      file,
      leftOut.filter(({ error }) => !error),
    );
    return [
      ...findings.filter(({ code }) => code !== 'not_locked'),
      ...leftOut.flatMap(({ name, error }) => (error ? findingFor(context, error, name) : [])),
    ];
  }

  async function findingsOf(config: ConfigStore): Promise<AgentFindings['findings']> {
    const context = Object.assign(await cli.contextOf(config), standIn);
    if (!isConfigFile(config)) return (await checkAgent(context, { verifier })).findings;
    const file =
      mayBeClientFile(config.id) && (await clientFileOf(relative('.', config.id), context.limits));
    if (file) return checkInPlace(context, file);
    const { findings } = await checkAgent(
      { ...context, config },
      { verifier, pins: (agent) => pinsOfFile(agent, cli.flags.offline) },
    );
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
    atOnce: verifier ? MOST_AT_ONCE : 1,
    agent: async (agent, config) => ({ agent, findings: await findingsOf(config).catch(failure) }),
    missing: (agent, error) => ({ agent, findings: failure(error), isMissing: true }),
  });
  agents.sort((a, b) => (a.agent < b.agent ? -1 : 1));
  printReport(cli, agents, cli.flags.agent && targets.length === 0 ? '--agent' : '--config');
}
