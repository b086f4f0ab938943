import { StringDecoder } from 'node:string_decoder';
import { LONGEST_TIMER_MS, within } from '../system/async.js';
import { type Command, startProcess } from '../system/process.js';
import { redactUnfinished } from '../system/redact.js';
import { sandboxHint } from '../system/sandbox/grants.js';

export interface RunOptions extends Command {
  /** Written to stdin, which is then closed. */
  input?: string;
  timeoutMs: number;
  /** For each stream. */
  maxOutputBytes: number;
  signal?: AbortSignal;
  /** Filled while the process runs, so that the caller can read the output so far. */
  output?: Output;
  /** Masked in output that was cut short, since a part of one would not be recognised later. */
  secrets?: readonly string[];
}

export interface Output {
  stdout: string;
  stderr: string;
}

export interface RunResult extends Output {
  /** -1 after a signal. */
  exitCode: number;
  /** Why we ended it, if we did. */
  stopped?: 'timeout' | 'output' | 'cancelled';
  /** For a failure in a sandbox. */
  hint?: string;
}

// A child of the script may still be writing when the script itself exits.
const PIPE_PATIENCE_MS = 2000;

/**
 * Runs a program to its end. A timeout, a cancellation or too much output ends its whole process
 * group.
 */
export async function runProgram(options: RunOptions): Promise<RunResult> {
  const { signal, maxOutputBytes, output = { stdout: '', stderr: '' } } = options;
  if (signal?.aborted) return { ...output, exitCode: -1, stopped: 'cancelled' };
  const running = await startProcess(options);
  let stopped: RunResult['stopped'];
  function stop(reason: RunResult['stopped']): void {
    stopped ??= reason;
    void running.stop();
  }

  for (const stream of ['stdout', 'stderr'] as const) {
    const decoder = new StringDecoder('utf8');
    let room = maxOutputBytes;
    running.child[stream].on('data', (chunk: Buffer) => {
      if (room > 0) output[stream] += decoder.write(chunk.subarray(0, room));
      room -= chunk.length;
      if (room < 0) stop('output');
    });
  }
  running.child.stdin.end(options.input);
  const timer = setTimeout(stop, Math.min(options.timeoutMs, LONGEST_TIMER_MS), 'timeout');
  const cancel = (): void => stop('cancelled');
  signal?.addEventListener('abort', cancel, { once: true });
  if (signal?.aborted) cancel();

  const exitCode = await running.exited;
  clearTimeout(timer);
  const closed = await within(
    running.closed.then(() => true),
    PIPE_PATIENCE_MS,
  );
  signal?.removeEventListener('abort', cancel);
  // A child that closed its output pipes, like a server started with nohup, is meant to keep
  // running.
  if (closed && !stopped) running.release();
  else await running.stop();
  if (options.secrets && (stopped || !closed)) {
    output.stdout = redactUnfinished(output.stdout, options.secrets);
    output.stderr = redactUnfinished(output.stderr, options.secrets);
  }
  if (!closed && !stopped) {
    output.stderr += '\nA background process still held the output, and was stopped.\n';
  }
  if (options.sandbox && exitCode !== 0 && (!stopped || stopped === 'timeout')) {
    const hint = sandboxHint(options.sandbox, output.stderr || output.stdout);
    return { ...output, exitCode, stopped, hint };
  }
  return { ...output, exitCode, stopped };
}
