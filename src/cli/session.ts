import { existsSync } from 'node:fs';
import { userInfo } from 'node:os';
import { relative, resolve } from 'node:path';
import { isRemote } from '../config/entry.js';
import { configFile, isConfigFile } from '../config/file.js';
import { validEntries } from '../config/servers.js';
import type { ConfigStore } from '../config/store.js';
import type { Context } from '../context/context.js';
import type { Ask } from '../context/questions.js';
import { OPERATOR, trustInScope } from '../context/trust.js';
import { asModel } from '../core.js';
import type { Store } from '../store/store.js';
import { decodeText } from '../system/encoding.js';
import { parseHttpUrl } from '../system/fetch.js';
import { type ClientCertificate, hostAndPort } from '../system/guard.js';
import { type Limits, overLimit } from '../system/limits.js';
import { defaultHome, realPath } from '../system/paths.js';
import type { Cli, CommonFlags, Workplace } from './cli.js';
import { configOf, usageError } from './cli.js';
import { errorColors, printJson, showWarnings } from './output.js';
import { readSettings } from './settings.js';
import { openWorkplaces, readPolicyFile, type Workplaces } from './workplaces.js';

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
  const policies = await Promise.all((given.policy ?? []).map(readPolicyFile));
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
      if ('ok' in value && value.ok === false) cli.fail();
      if (flags.json) printJson(value);
      else cli.say(lines?.() ?? []);
    },
    say(lines) {
      if (!flags.json && lines.length > 0) process.stdout.write(`${lines.join('\n')}\n`);
    },
    warn(warnings) {
      for (const line of showWarnings(warnings, errorColors)) cli.note(line);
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
    try {
      clientCertificates.push(await certificateFor(cli, target));
    } catch (error) {
      await cli.close();
      throw error;
    }
  }
  return cli;
}

async function urlOf(cli: Cli, target: string): Promise<URL | undefined> {
  if (parseHttpUrl(target)) return new URL(target);
  const entry = validEntries(await configOf(cli)).find(({ name }) => name === target);
  return entry && isRemote(entry) ? new URL(entry.url) : undefined;
}

/** A certificate says who we are, so only the server that the command names is shown it. */
async function certificateFor(cli: Cli, target = ''): Promise<ClientCertificate> {
  const { clientCert, clientKey } = cli.flags;
  if (!clientCert || !clientKey) {
    throw usageError(
      'Give both --client-cert and --client-key.',
      'If one file holds the two, name it twice.',
    );
  }
  const url = await urlOf(cli, target);
  if (url?.protocol !== 'https:') {
    throw usageError(
      '--client-cert is for a command that names one https server.',
      "Give the server's URL or its name in the config as the first argument.",
    );
  }
  return { hosts: [hostAndPort(url)], certFile: resolve(clientCert), keyFile: resolve(clientKey) };
}
