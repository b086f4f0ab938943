// Most of what a command costs is starting Node. This runs the same code without that.

import { Console } from 'node:console';
import { homedir } from 'node:os';
import { Readable, Writable } from 'node:stream';
import { runInThisContext } from 'node:vm';
import { BIN, project as withProcesses } from './processes.js';

/** Gives these properties other values, and returns what puts the old ones back. */
function replace(object, values) {
  const before = Object.getOwnPropertyDescriptors(object);
  for (const [key, value] of Object.entries(values)) {
    Object.defineProperty(object, key, { value, writable: true, configurable: true });
  }
  return () => {
    for (const key of Object.keys(values)) {
      if (before[key]) Object.defineProperty(object, key, before[key]);
      else delete object[key];
    }
  };
}

/** Node reads the home from the real environment, of which a test has only a copy. */
function replaceHome(home) {
  const { env } = runInThisContext('process');
  const name = process.platform === 'win32' ? 'USERPROFILE' : 'HOME';
  const before = homedir();
  env[name] = home;
  expect(homedir()).toBe(home);
  return () => {
    env[name] = before;
  };
}

/** Not at the top, since the code looks at the streams to decide on colours. */
async function load() {
  // A command may ask for these side by side, and jest cannot link modules that way.
  await import('../../src/mcp/open-session.js');
  await import('../../src/clients/project/file.js');
  await import('../../src/clients/in-place.js');
  return import('../../src/cli/execute.js');
}

/** The streams, the variables and the folder are the process's, so one command runs at a time. */
async function runHere(args, { input = '', env, cwd }) {
  const printed = { stdout: '', stderr: '' };
  const [stdout, stderr] = Object.keys(printed).map(
    (name) =>
      new Writable({
        write(chunk, _encoding, done) {
          printed[name] += chunk;
          done();
        },
      }),
  );
  const stdin = Readable.from([Buffer.from(input)]);
  const folder = process.cwd();
  const argv = [process.execPath, BIN, ...args];
  const restores = [
    replaceHome(env.HOME ?? homedir()),
    replace(process, { argv, stdin, stdout, stderr, exitCode: 0, env: { ...process.env, ...env } }),
    replace(globalThis, { console: new Console(stdout, stderr) }),
  ];
  try {
    process.chdir(cwd);
    await (await load()).execute(args);
    expect(printed.stdout + printed.stderr).not.toContain('PATCHBAY_DEBUG');
    return { code: process.exitCode, ...printed };
  } finally {
    process.chdir(folder);
    for (const restore of restores) restore();
  }
}

/** As the one of `support/processes`, but only `begin` starts a process. */
export function project(files, variables) {
  const cli = withProcesses(files, variables);
  const words = (args) => (typeof args === 'string' ? args.split(' ') : args);
  const run = (args, options = {}) =>
    runHere(words(args), { cwd: cli.dir, ...options, env: { ...cli.env, ...options.env } });
  const json = async (args, options) =>
    JSON.parse((await run(['--json', ...words(args)], options)).stdout);
  const tool = (name, input, ...flags) => json(['tool', name, JSON.stringify(input), ...flags]);
  return { ...cli, run, json, tool };
}
