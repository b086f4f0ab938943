import { existsSync } from 'node:fs';
import { relative } from 'node:path';
import { overridesOf } from '../../clients/overrides.js';
import type { Project } from '../../clients/project/project.js';
import { failuresOf } from '../../clients/sync/sync.js';
import { hashFiles } from '../../code/files.js';
import type { ServerEntry } from '../../config/entry.js';
import { isRemote } from '../../config/entry.js';
import { configFile } from '../../config/file.js';
import { assertServerArray, indexOfServer, validEntries } from '../../config/servers.js';
import { assertAllowed } from '../../context/allowed.js';
import type { Context } from '../../context/context.js';
import { neededVariables, unsetVariables } from '../../credentials/variables.js';
import { codeConsent, movedSinceAgreed, noteAgreedCode } from '../../policy/code-consent.js';
import { readPins } from '../../policy/pins/lock-store.js';
import { projectConsent } from '../../policy/start-consent.js';
import { consentWrites } from '../../requests/consent.js';
import { ignore } from '../../system/async.js';
import { invalidInput, PatchbayError } from '../../system/errors.js';
import { realPath } from '../../system/paths.js';
import type { Cli } from '../cli.js';
import { configOf, confirms } from '../cli.js';
import { explained } from '../wording.js';
import { commandToFill, setUpCredential } from './setup-credentials.js';
import {
  isDone,
  type Outcome,
  type Step,
  showOutcome,
  showSteps,
  whatRuns,
} from './setup-report.js';
import { syncWith } from './sync.js';

function failure(error: unknown): Outcome {
  if (!(error instanceof PatchbayError) || error.code === 'cancelled') throw error;
  return { status: 'failed', error: explained(error) };
}

async function consentToStart(cli: Cli, context: Context, entry: ServerEntry): Promise<Outcome> {
  await assertAllowed(context, entry, true);
  const forCode = await codeConsent(context, entry).catch(ignore); // A damaged lock is told of apart.
  const consents = [await projectConsent(context, entry), forCode].flatMap((each) => each ?? []);
  if (consents.length === 0) return { status: 'ready' };
  const isMoved = forCode || entry.transport === 'bundle';
  const pin = forCode
    ? (await context.codePins.find(context, entry)).pin
    : { for: '', files: await hashFiles(context, entry) };
  const note = (isMoved && (await movedSinceAgreed(context, entry.name, pin)).trim()) || undefined;
  if (!(await confirms(cli, consents.map(({ message }) => message).join('\n'))))
    return { status: 'open', note };
  await context.store.commit(consentWrites(context, consents));
  if (isMoved) await noteAgreedCode(context, entry.name, pin);
  return { status: 'agreed', note };
}

/** What the entry's credential does not hold, the environment must. `setup` edits no agent. */
function lacksInEnvironment(entry: ServerEntry): Outcome | undefined {
  const inVault = entry.credential ? neededVariables(entry) : [];
  const names = unsetVariables(entry).filter((name) => !inVault.includes(name));
  if (names.length === 0) return undefined;
  const needs = `It needs ${names.join(', ')} from the environment`;
  const instead = 'To use the vault instead, give its entry "credential": "@user".';
  const note = entry.credential ? `${needs}.` : `${needs}, and nothing was stored. ${instead}`;
  return { status: 'missing', note };
}

/** Gets what this home lacks for one agent. Each kind of need is a pass over its entries. */
async function setUpAgent(cli: Cli, agent: string, only?: string): Promise<Step[]> {
  const context = await cli.contextOf(configFile(agent, cli.core));
  const config = await context.config.read();
  if (!config) throw invalidInput(`There is no ${agent}.`, 'Make it, or mend patchbay.json.');
  assertServerArray(config);
  const steps: Step[] = [];
  const entries = validEntries(config).filter(({ name }) => only === undefined || name === only);
  if (only !== undefined && entries.length === 0) {
    throw invalidInput('Its entry is not valid.', '`patchbay check --offline` says why.');
  }
  // Consents and credentials are worth having all the same.
  await readPins(context).catch((error) =>
    steps.push({ agent, status: 'ready', note: failure(error).error }),
  );
  for (const entry of entries.filter((each) => !isRemote(each))) {
    const outcome = await consentToStart(cli, context, entry).catch(failure);
    steps.push({ agent, server: entry.name, runs: whatRuns(entry), ...outcome });
    const lack = lacksInEnvironment(entry);
    if (lack) steps.push({ agent, server: entry.name, ...lack });
  }
  for (const entry of entries.filter((each) => each.credential)) {
    const outcome = await setUpCredential(cli, context, entry, only !== undefined).catch(failure);
    const command = outcome.status === 'missing' ? commandToFill(cli, agent, entry) : undefined;
    steps.push({ agent, server: entry.name, credential: entry.credential, ...outcome, command });
  }
  return steps;
}

/** The project's agents, and the one that the flags name, as paths from the working folder. */
async function agentsOf(cli: Cli, { agents }: Project): Promise<string[]> {
  const named = !cli.flags.agent && (await cli.context.config.read()) ? [cli.flags.config] : [];
  return [...new Set([...agents, ...named].map((path) => relative('.', realPath(path))))];
}

/** A client's file that git ignores is not in a clone. One that is there is left to `sync`. */
async function writeAbsentFiles(cli: Cli, project: Project, agent: string): Promise<Step[]> {
  if (project.clients.length === 0) return [];
  const steps: Step[] = [];
  for (const planned of (await syncWith(cli, project, { dryRun: true })).files) {
    const { client, file, status } = planned;
    if (status !== 'stale' || !file || existsSync(file)) continue;
    // Half a file would count as there the next time.
    const { files } = failuresOf(planned).length
      ? { files: [planned] }
      : await syncWith(cli, { ...project, clients: [client] }, {});
    const [error] = files.flatMap(failuresOf);
    steps.push({ agent, file, status: error ? 'failed' : 'written', error: error?.message });
  }
  return steps;
}

/** A client that takes a server from another scope goes round all that was set up. */
async function findOverrides(cli: Cli, project: Project, agent: string): Promise<Step[]> {
  if (project.clients.length === 0) return [];
  const { files } = await syncWith(cli, project, { dryRun: true });
  const found = await overridesOf(cli.context, project, files);
  return found.map(({ message }) => ({ agent, status: 'failed', error: message }));
}

export async function setup(cli: Cli, server?: string): Promise<void> {
  const { project } = cli;
  if (!project) throw invalidInput('There is no patchbay.json here.', '`patchbay init` makes one.');
  const steps: Step[] = [];
  // One secret on stdin must not go to every agent's server of that name.
  const agents = server === undefined ? await agentsOf(cli, project) : [cli.flags.config];
  if (server !== undefined) indexOfServer(await configOf(cli), server);
  for (const agent of agents) {
    steps.push(
      ...(await setUpAgent(cli, agent, server).catch((error) => [{ agent, ...failure(error) }])),
    );
  }
  const [first] = agents;
  // A client starts a direct entry itself, so nothing is written for it before every yes.
  const hasAllConsents = steps.every(({ status }) => status !== 'open' && status !== 'failed');
  if (server === undefined && first && hasAllConsents) {
    const skipped = (error: unknown): Step[] => [
      {
        agent: first,
        status: 'ready',
        note: `No client's file was written. ${failure(error).error}`,
      },
    ];
    steps.push(...(await writeAbsentFiles(cli, project, first).catch(skipped)));
  }
  if (server === undefined && first) {
    // An agent that cannot be synced has its step already.
    steps.push(...((await findOverrides(cli, project, first).catch(ignore)) ?? []));
  }
  // CI stores its secrets here, and gives its yes and its variables to `check`.
  const onlyStores = server !== undefined && steps.some(({ status }) => status === 'stored');
  const ok = steps.every((step) => isDone(step) || (onlyStores && step.status !== 'failed'));
  cli.print({ ok, project: project.file, steps }, () => [
    ...showSteps(steps),
    showOutcome(cli, steps, server),
  ]);
}
