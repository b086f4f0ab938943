import { type ChildProcessWithoutNullStreams, spawnSync } from 'node:child_process';
import { statSync } from 'node:fs';
import type { Writable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { onExit } from 'signal-exit';
import { ignore, within } from './async.js';
import type { Environment } from './environment.js';
import { codeOf, PatchbayError } from './errors.js';
import { spawn } from './inlined/programs.js';
import type { Sandbox } from './sandbox/grants.js';
import { type Launch, wrap } from './sandbox/wrap.js';
import { quote } from './text.js';

export interface Command {
  command: string;
  args: readonly string[];
  env: Environment;
  cwd?: string;
  sandbox?: Sandbox;
}

export interface RunningProcess {
  child: ChildProcessWithoutNullStreams;
  /** The exit code of the process itself, or -1 after a signal. */
  exited: Promise<number>;
  /** Resolves once the process has exited and nothing holds its pipes. */
  closed: Promise<void>;
  /** Ends the process and everything that it started: asks first, then kills. */
  stop(): Promise<void>;
  /** Leaves alone what a finished process started in the background. */
  release(): void;
}

const WINDOWS = process.platform === 'win32';
const GRACE_MS = 500;
const KILL_WAIT_MS = 20;
const groups = new Set<number>();
let removeExitHook: (() => void) | undefined;

/** False when the group has no member left. */
function signalGroup(pid: number, signal: NodeJS.Signals | 0): boolean {
  // Windows has neither process groups nor signals; taskkill walks the tree.
  if (WINDOWS) {
    return signal !== 0 && spawnSync('taskkill', ['/pid', String(pid), '/T', '/F']).status === 0;
  }
  try {
    return process.kill(-pid, signal);
  } catch {
    return false;
  }
}

/** A group of its own does not get the terminal's Ctrl-C, so it is ended here when we go. */
function watchExit(): void {
  removeExitHook ??= onExit(() => {
    for (const group of groups) signalGroup(group, 'SIGKILL');
  });
}

function untrack(pid?: number): void {
  if (pid !== undefined) groups.delete(pid);
  if (groups.size > 0) return;
  removeExitHook?.();
  removeExitHook = undefined;
}

function cannotStart({ command, cwd }: Command, cause: unknown): PatchbayError {
  const noFolder = cwd !== undefined && !statSync(cwd, { throwIfNoEntry: false })?.isDirectory();
  const hints: Record<string, string> = {
    ENOENT: /\s/.test(command)
      ? 'Give only the program as the command, and the rest in args.'
      : 'Install it, or give its full path.',
    EACCES: 'Make it executable, or name its interpreter.',
    E2BIG: 'Its arguments or variables are too long.',
    ERR_INVALID_ARG_VALUE: 'Arguments and variables cannot hold a NUL character.',
  };
  const code = codeOf(cause) ?? 'unknown error';
  const hint = noFolder
    ? `The working directory ${quote(cwd)} does not exist.`
    : (hints[code] ?? 'Check the command.');
  return new PatchbayError('spawn_failed', `${quote(command)} could not be started (${code}).`, {
    hint,
  });
}

function launch({ command, args, env, cwd, options }: Launch): ChildProcessWithoutNullStreams {
  const stdio = Array<'pipe'>(options === undefined ? 3 : 4).fill('pipe');
  const child = spawn(command, args, { env, cwd, stdio, detached: !WINDOWS, windowsHide: true });
  const pipe = child.stdio?.[3] as Writable | undefined;
  pipe?.on('error', ignore).end(options, () => pipe.destroy());
  return child as ChildProcessWithoutNullStreams;
}

/**
 * The one way to start a process: without a shell, and in a process group that cannot outlive us.
 */
export async function startProcess(spec: Command): Promise<RunningProcess> {
  let child: ChildProcessWithoutNullStreams;
  // Before the start, since a signal that came between the two would leave the child behind.
  watchExit();
  try {
    child = launch(spec.sandbox ? wrap(spec, spec.sandbox) : spec);
  } catch (error) {
    untrack();
    throw error instanceof PatchbayError ? error : cannotStart(spec, error);
  }
  const { pid } = child;
  if (pid === undefined) {
    untrack();
    throw cannotStart(spec, await new Promise((resolve) => child.once('error', resolve)));
  }
  groups.add(pid);
  child.on('error', ignore);
  child.stdin.on('error', ignore); // A process may end without reading its input.
  const exited = new Promise<number>((resolve) =>
    child.once('exit', (code) => resolve(code ?? -1)),
  );
  const closed = new Promise<void>((resolve) => child.once('close', () => resolve()));

  async function endGroup(group: number): Promise<void> {
    if (signalGroup(group, 'SIGTERM')) {
      await within(closed, GRACE_MS);
      // The kernel needs a moment to take down members that are not our own children.
      if (signalGroup(group, 'SIGKILL')) await sleep(KILL_WAIT_MS);
    }
    await exited;
    for (const stream of [child.stdin, child.stdout, child.stderr]) stream.destroy();
    untrack(group);
  }

  let stopping: Promise<void> | undefined;
  return {
    child,
    exited,
    closed,
    stop: () => (stopping ??= endGroup(pid)),
    release: () => untrack(pid),
  };
}
