import { explain } from '../../system/errors.js';
import { withOwn } from '../../system/sandbox/grants.js';
import { shellWords } from '../../system/text.js';
import { type Output, runProgram } from '../run.js';
import type { Runtime } from '../tool.js';
import { environmentOf, throughShell, wordsOf } from './command.js';
import type { Spec } from './spec.js';

export interface Invocation {
  spec: Spec;
  bundle: string;
  values: ReadonlyMap<string, string>;
  runtime: Runtime;
}

export interface Execution extends Output {
  exitCode: number;
  ok: boolean;
  errorMessage?: string;
}

// A bundle may ask for any cap, but the output has to fit in memory several times over.
const LARGEST_CAP_BYTES = 64 * 1024 * 1024;

/** Control characters become `\xNN`, and one final newline goes. */
export function presentable(text: string): string {
  // biome-ignore lint/suspicious/noControlCharactersInRegex: they are what it looks for
  const controls = /[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]/g;
  return text
    .replace(controls, (character) => `\\x${character.charCodeAt(0).toString(16).padStart(2, '0')}`)
    .replace(/\r?\n$/, '');
}

/** Runs the tool. It never rejects: a program that cannot start is a result too. */
export async function execute(
  { spec, bundle, values, runtime }: Invocation,
  signal: AbortSignal,
  output?: Output,
): Promise<Execution> {
  const { execution } = spec;
  const { timeoutMs, workingDirectory: cwd } = execution;
  const maxOutputBytes = Math.min(Math.ceil(execution.maxOutputBytes), LARGEST_CAP_BYTES);
  try {
    const command = throughShell(execution, wordsOf(execution, bundle, values));
    const env = environmentOf(execution, bundle, values, runtime);
    const { stdout, stderr, exitCode, stopped, hint } = await runProgram({
      ...command,
      env,
      cwd,
      sandbox: withOwn(runtime.sandbox, [bundle]),
      timeoutMs,
      maxOutputBytes,
      signal,
      output,
    });
    const notes = {
      timeout: `Process timed out after ${timeoutMs}ms`,
      output: `Output exceeded maxOutputBytes (${maxOutputBytes}).`,
      cancelled: '',
    };
    const note = [stopped && notes[stopped], hint].filter(Boolean).join('\n');
    return {
      stdout,
      stderr: note ? `${stderr.replace(/[^\n]$/, '$&\n')}${note}` : stderr,
      exitCode,
      ok: exitCode === 0 && !stopped,
    };
  } catch (error) {
    return {
      stdout: '',
      stderr: explain(error),
      exitCode: -1,
      ok: false,
      errorMessage: explain(error),
    };
  }
}

/** Runs the tool to its end, and gives the result with the fields that shell-as-mcp defines. */
export async function executeNow(
  invocation: Invocation,
  signal: AbortSignal,
  present = presentable,
) {
  const { spec, bundle, values } = invocation;
  const startedAt = performance.now();
  const { ok, exitCode, stdout, stderr } = await execute(invocation, signal);
  return {
    status: ok ? 'success' : 'error',
    exit_code: exitCode,
    command: shellWords(wordsOf(spec.execution, bundle, values)),
    execution_time_ms: Math.round(performance.now() - startedAt),
    spec_tool: spec.tool.name,
    stdout: present(stdout),
    stderr: present(stderr),
  };
}

type ShellResult = Awaited<ReturnType<typeof executeNow>>;

export function asText({ stdout, stderr, ...fields }: ShellResult): string {
  const lines = Object.entries(fields).map(([name, value]) => `${name}: ${value}`);
  for (const [name, text] of Object.entries({ stdout, stderr })) {
    lines.push(text ? `${name}:\n${text}` : `${name}: (empty)`);
  }
  return lines.join('\n');
}
