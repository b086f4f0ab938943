import { spawn } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { cleanUp, tempDir } from './cleanup.js';
import { root } from './needs.js';

export const BIN = join(root, 'dist/bin/patchbay.cjs');

export async function until(condition, ms = 20_000) {
  for (const end = Date.now() + ms; Date.now() < end; await sleep(15)) {
    const value = await condition();
    if (value) return value;
  }
  throw new Error(`Waited in vain for ${condition}`);
}

/** Starts a program that is ended with the test. `input: null` leaves its stdin open. */
export function start(command, args, { input = '', env, cwd } = {}) {
  const child = spawn(command, args, { cwd, env: { ...process.env, ...env } });
  const running = { child, stdout: '', stderr: '' };
  for (const stream of ['stdout', 'stderr']) {
    child[stream].setEncoding('utf8').on('data', (text) => {
      running[stream] += text;
    });
  }
  child.stdin.on('error', () => {});
  if (input !== null) child.stdin.end(input);
  const done = new Promise((resolve, reject) => {
    child.on('error', reject).on('close', (code, signal) => {
      resolve({ code, signal, stdout: running.stdout, stderr: running.stderr });
    });
  });
  cleanUp.push(async () => {
    const timer = setTimeout(() => child.kill('SIGKILL'), 2000);
    child.kill();
    await done.finally(() => clearTimeout(timer));
  });
  const printed = (pattern) =>
    until(() => {
      const found = pattern.exec(running.stdout + running.stderr);
      if (!found && child.exitCode !== null)
        throw new Error(`It exited: ${running.stdout}${running.stderr}`);
      return found;
    });
  return Object.assign(running, { done, printed });
}

export const node = (args, options) => start(process.execPath, args, options);

/** A folder with its own PATCHBAY_HOME, in which the built command runs. */
export function project(files = {}, variables = {}) {
  const dir = tempDir(files);
  const home = join(dir, '.home');
  const env = { PATCHBAY_HOME: home, CLAUDE_CONFIG_DIR: dir, ...variables };
  const words = (args) => (typeof args === 'string' ? args.split(' ') : args);
  const begin = (args, options = {}) =>
    node([BIN, ...words(args)], { cwd: dir, ...options, env: { ...env, ...options.env } });
  const read = (name = 'agent.json') => readFileSync(join(dir, name), 'utf8');

  async function run(args, options) {
    const result = await begin(args, options).done;
    expect(result.stderr).not.toMatch(/^\s+at .*:\d+:\d+\)?$|PATCHBAY_DEBUG/m);
    return result;
  }
  const json = async (args, options) =>
    JSON.parse((await run(['--json', ...words(args)], options)).stdout);
  const tool = (name, input, ...flags) => json(['tool', name, JSON.stringify(input), ...flags]);
  return {
    dir,
    home,
    env,
    begin,
    run,
    json,
    tool,
    read,
    servers: (name) => JSON.parse(read(name)).mcpServers,
  };
}

export function isAlive(pid) {
  try {
    process.kill(Number(pid), 0);
    // In a container, nobody may reap an orphan.
    return !/\) Z /.test(
      existsSync('/proc/self') ? readFileSync(`/proc/${Number(pid)}/stat`, 'utf8') : '',
    );
  } catch {
    return false;
  }
}

/** The process id that a script has written to this file. */
export const pidIn = (file) => until(() => existsSync(file) && Number(readFileSync(file, 'utf8')));
