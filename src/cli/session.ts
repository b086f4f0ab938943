import { existsSync } from 'node:fs';
import { userInfo } from 'node:os';
import { relative } from 'node:path';
import { configFile, isConfigFile } from '../config/file.js';
import type { ConfigStore } from '../config/store.js';
import type { Context } from '../context/context.js';
import type { Policy } from '../context/policy.js';
import type { Ask } from '../context/questions.js';
import { OPERATOR, trustInScope } from '../context/trust.js';
import { asModel } from '../core.js';
import type { Store } from '../store/store.js';
import { decodeText } from '../system/encoding.js';
import type { ClientCertificate } from '../system/guard.js';
import { type Limits, overLimit } from '../system/limits.js';
import { defaultHome, realPath } from '../system/paths.js';
import type { Cli, CommonFlags, Workplace } from './cli.js';
import { printJson } from './output.js';
import { readSettings } from './settings.js';
import { usageError } from './usage.js';
import { openWorkplaces, type Workplaces } from './workplaces.js';

function userName(): string {
  try {
    return userInfo().username;
  } catch {
    return 'operator'; // A container's user may have no name.
  }
}

async function openDatabase(url: string | undefined): Promise<Store | undefined> {
  if (!url) return undefined;
  if (!/^postgres(ql)?:\/\//.test(url)) {
    throw usageError('--database takes a postgres:// URL.', 'Without it, SQLite is used.');
  }
  return (await import('../store/postgres.js')).postgresStore(url);
}

async function readPolicies(files: string[] = []): Promise<Policy[]> {
  if (files.length === 0) return [];
  const { readPolicyFile } = await import('./policy-file.js');
  return Promise.all(files.map(readPolicyFile));
}

/** The agent file that a command works on, and what holds for it. */
async function chooseAgent(
  workplaces: Workplaces,
  path: string,
  isNamed: boolean,
): Promise<Workplace & { path: string }> {
  if (isNamed || existsSync(path)) {
    return { ...(await workplaces.ofAgent(realPath(path))), path };
  }
  const workplace = await workplaces.at('.');
  const first = workplace.project?.agents[0];
  if (!first) return { ...workplace, path };
  return { ...(await workplaces.ofAgent(realPath(first))), path: relative('.', first) };
}

async function readStdin(limits: Limits): Promise<string> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of process.stdin) {
    bytes += chunk.length;
    if (bytes > limits.configBytes) throw overLimit('The input', 'configBytes', limits);
    chunks.push(chunk);
  }
  return decodeText(Buffer.concat(chunks), 'The input').text;
}

/** `target` is the command's first argument. */
export async function openCli(
  given: CommonFlags,
  namesConfig = true,
  target?: string,
): Promise<Cli<object>> {
  const home = defaultHome();
  const settings = await readSettings(home);
  const policies = await readPolicies(given.policy);
  const store = await openDatabase(given.database ?? process.env.PATCHBAY_DATABASE_URL);
  const clientCertificates: ClientCertificate[] = [];
  const workplaces = openWorkplaces(
    { flags: given, settings, policies, clientCertificates },
    { home, store },
  );
  const { path, ...here } = await chooseAgent(workplaces, given.config, namesConfig);
  const { core } = here;
  const flags = { ...given, config: path };
  const { limits } = core;
  const interactive = Boolean(process.stdin.isTTY && process.stdout.isTTY) && !flags.json;
  const { scope = 'default', agent, user } = flags;
  const config = agent
    ? (await import('../config/stored.js')).storedConfig({ store: core.store, scope }, agent)
    : configFile(flags.config, { limits });

  let lastQuestion: Promise<unknown> = Promise.resolve();
  const ask: Ask = async (request) => {
    if (request.kind === 'consent' && flags.yes) return { approved: true };
    if (!interactive) return 'later';
    const { askOnTerminal } = await import('./ask.js');
    // Servers are connected to side by side, but a terminal shows one question at a time.
    const answer = lastQuestion.then(() => askOnTerminal(cli, request));
    lastQuestion = answer;
    return answer;
  };
  const operator = { scope, user, actor: userName(), ask };
  const context = core.contextFor({ ...operator, config }, OPERATOR);

  async function contextOf(other: ConfigStore): Promise<Context> {
    const own = isConfigFile(other) ? await workplaces.ofAgent(other.id) : here;
    return own.core.contextFor({ ...operator, config: other }, OPERATOR);
  }

  const cli: Cli<object> = {
    ...here,
    flags,
    context,
    contextOf,
    workplaceOf: workplaces.ofAgent,
    namesAgent: namesConfig || agent !== undefined,
    interactive,
    model: () => asModel(core.contextFor({ config, scope, user }, trustInScope(scope))),
    print(value, lines) {
      if (flags.json) return printJson(value);
      for (const line of lines()) process.stdout.write(`${line}\n`);
    },
    note: (text) => console.error(text),
    readStdin: () => readStdin(limits),
    fail() {
      process.exitCode = 1;
    },
    async close() {
      await workplaces.close();
      await store?.close();
    },
  };
  if (flags.clientCert || flags.clientKey) {
    const { certificateFor } = await import('./client-certificate.js');
    try {
      clientCertificates.push(await certificateFor(cli, target));
    } catch (error) {
      await cli.close();
      throw error;
    }
  }
  return cli;
}
