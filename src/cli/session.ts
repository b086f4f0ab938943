import { userInfo } from 'node:os';
import { resolve } from 'node:path';
import { configFile } from '../config/file.js';
import { asModel, openCore } from '../core.js';
import type { PatchbayOptions } from '../options.js';
import { OPERATOR, trustInScope } from '../policy/trust.js';
import type { Ask } from '../requests/questions.js';
import type { Store } from '../store/store.js';
import { decodeText } from '../system/encoding.js';
import { PatchbayError } from '../system/errors.js';
import { defaultHome } from '../system/home.js';
import { type Limits, overLimit } from '../system/limits.js';
import type { Cli, CommonFlags } from './cli.js';
import { printJson } from './output.js';
import { readSettings, type Settings } from './settings.js';

export type { Cli, CommonFlags };

export function usageError(message: string, hint?: string): PatchbayError {
  return new PatchbayError('usage', message, { hint });
}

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

function toOptions(flags: CommonFlags, settings: Settings): PatchbayOptions {
  const both = (given: string[] = [], saved: string[] = []): string[] => [
    ...new Set([...given, ...saved]),
  ];
  const paths = (given: string[] = []): string[] => given.map((path) => resolve(path));
  return {
    bundles: both(paths(flags.bundles), settings.bundles),
    bundleEnv: both(flags.bundleEnv, settings.bundleEnv),
    catalogs: both(paths(flags.catalog), settings.catalogs),
    network: {
      allowHosts: both(flags.allowHost, settings.allowHosts),
      caFile: flags.caFile ?? settings.caFile,
    },
    liveRegistry: flags.liveRegistry ?? settings.liveRegistry,
    healthChecks: flags.healthChecks,
    writablePaths: settings.writablePaths,
    limits: settings.limits,
  };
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

export async function openCli(flags: CommonFlags): Promise<Cli> {
  const home = defaultHome();
  const store = await openDatabase(flags.database ?? process.env.PATCHBAY_DATABASE_URL);
  const options = { ...toOptions(flags, await readSettings(home)), home, store };
  const core = openCore(options);
  const { limits } = core;
  const interactive = Boolean(process.stdin.isTTY && process.stdout.isTTY) && !flags.json;
  const { scope = 'default', agent } = flags;
  const config = agent
    ? (await import('../config/stored.js')).storedConfig({ store: core.store, scope }, agent)
    : configFile(flags.config, { limits });

  const ask: Ask = async (request) => {
    if (request.kind === 'consent' && flags.yes) return { approved: true };
    return interactive ? (await import('./ask.js')).askOnTerminal(cli, request) : 'later';
  };
  const context = core.contextFor({ config, scope, actor: userName(), ask }, OPERATOR);
  const cli: Cli = {
    flags,
    options,
    core,
    context,
    interactive,
    model: () => asModel(core.contextFor({ config, scope }, trustInScope(scope))),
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
      await core.close();
      await store?.close();
    },
  };
  return cli;
}

/** Resolves on the first Ctrl-C or SIGTERM. A second one ends the process at once. */
export function untilStopped(): Promise<void> {
  const signals = ['SIGINT', 'SIGTERM', 'SIGHUP'];
  return new Promise((done) => {
    function stop(): void {
      // The listeners stay until this signal has been handled. The hook that ends child processes
      // assumes that the process is exiting when a signal has no other listener.
      setImmediate(() => {
        for (const signal of signals) process.off(signal, stop);
      });
      done();
    }
    for (const signal of signals) process.on(signal, stop);
  });
}

/** For a server on stdio, whose client ends it by closing its input. */
export function untilInputEnds(): Promise<unknown> {
  return Promise.race([
    untilStopped(),
    new Promise((ended) => process.stdin.once('close', ended).once('end', ended)),
  ]);
}
