import { spawnSync } from 'node:child_process';
import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { type Environment, minimalEnvironment } from '../environment.js';
import { PatchbayError } from '../errors.js';
import { findProgram } from '../find-program.js';
import { realPath } from '../paths.js';
import { cleanText, quote } from '../text.js';
import { bubblewrapOptions, ISOLATION, visibleIn } from './bubblewrap.js';
import type { Sandbox, SandboxHost } from './grants.js';

export interface Launch {
  command: string;
  args: readonly string[];
  env: Environment;
  cwd?: string;
  /** Written to file descriptor 3. */
  options?: string;
}

const PROBE_MS = 10_000;
const LONGEST_REASON = 300;
let working: { path?: string; program: string } | undefined;

function unavailable(why: string, hint: string): PatchbayError {
  const message = `The policy asks for a sandbox, but ${why}`;
  return new PatchbayError('sandbox_unavailable', message, { hint });
}

/** Tried once, since its own failure would later look like that of the program in it. */
function requireBubblewrap(): string {
  const path = process.env.PATH;
  if (working && working.path === path) return working.program;
  if (process.platform !== 'linux') {
    const hint = 'Name another wrapper with the setting sandboxCommand.';
    throw unavailable('bubblewrap runs only on Linux.', hint);
  }
  const program = findProgram('bwrap');
  if (!program) {
    throw unavailable('bwrap is not on PATH.', 'Install the system package bubblewrap.');
  }
  const files = ['--ro-bind', '/', '/', '--proc', '/proc', '--dev', '/dev'];
  const { status, stderr } = spawnSync(program, [...ISOLATION, ...files, '/bin/sh', '-c', ':'], {
    env: {},
    encoding: 'utf8',
    timeout: PROBE_MS,
  });
  if (status !== 0) {
    throw unavailable(
      `bubblewrap does not work here. ${cleanText(stderr ?? '', LONGEST_REASON)}`,
      'Allow it user namespaces, which containers and Ubuntu 24.04 restrict.',
    );
  }
  working = { path, program: resolve(program) };
  return working.program;
}

function requireWrapper(wrapper: string): string {
  const program = findProgram(wrapper);
  if (!program) {
    const hint = 'Mend the setting sandboxCommand.';
    throw unavailable(`its wrapper ${quote(wrapper)} is not a program.`, hint);
  }
  return resolve(program);
}

export function assertAvailable({ wrapper }: SandboxHost): void {
  if (wrapper) requireWrapper(wrapper);
  else requireBubblewrap();
}

function throughWrapper(wrapper: string, spec: Launch, sandbox: Sandbox): Launch {
  const visible = visibleIn(sandbox);
  const request = {
    network: sandbox.network,
    read: visible.filter(({ writable }) => !writable).map(({ real }) => real),
    write: visible.filter(({ writable }) => writable).map(({ real }) => real),
    hide: realPath(sandbox.home),
    env: spec.env,
  };
  return {
    command: requireWrapper(wrapper),
    args: [spec.command, ...spec.args],
    env: { ...minimalEnvironment(), PATCHBAY_SANDBOX: JSON.stringify(request) },
    cwd: spec.cwd,
  };
}

/** What `spawn` would have thrown, had it been given the command itself. */
const spawnError = (code: string): Error => Object.assign(new Error(code), { code });

/**
 * The same command inside the sandbox. Its variables are neither the wrapper's arguments, which
 * all users can see, nor the wrapper's variables, where `LD_PRELOAD` would run code outside.
 */
export function wrap(spec: Launch, sandbox: Sandbox): Launch {
  if (sandbox.wrapper) return throughWrapper(sandbox.wrapper, spec, sandbox);
  const bubblewrap = requireBubblewrap();
  const cwd = realPath(spec.cwd ?? '.');
  const file = spec.command.includes('/') ? resolve(cwd, spec.command) : spec.command;
  if (!statSync(cwd).isDirectory() || !findProgram(file, spec.env.PATH)) throw spawnError('ENOENT');
  const options = bubblewrapOptions(sandbox, spec.env, cwd);
  // It separates the options, so a value that held one could add its own.
  if (options.some((option) => option.includes('\0'))) throw spawnError('ERR_INVALID_ARG_VALUE');
  return {
    command: bubblewrap,
    args: ['--args', '3', '--', spec.command, ...spec.args],
    env: {},
    options: `${options.join('\0')}\0`,
  };
}
