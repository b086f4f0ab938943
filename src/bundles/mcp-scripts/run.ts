import { randomUUID } from 'node:crypto';
import { readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { unlessAborted } from '../../system/async.js';
import type { Environment } from '../../system/environment.js';
import { longNumbersIn } from '../../system/exact-json.js';
import { type JsonObject, parseJsonOr } from '../../system/json.js';
import { type Sandbox, withOwn } from '../../system/sandbox/grants.js';
import { type RunOptions, type RunResult, runProgram } from '../run.js';
import { ExactJson } from '../tool.js';
import { baseEnvironment } from './environment.js';
import { RESULT_MARK } from './generate.js';
import { type Program, prepareProgram } from './program.js';

const MAX_OUTPUT_BYTES = 10 * 1024 * 1024;

interface Call {
  env: Environment;
  secrets: string[];
  timeoutMs: number;
  signal: AbortSignal;
  cacheDir: string;
  sandbox?: Sandbox;
}

export function inputVariable(name: string): string {
  return `INPUT_${name.toUpperCase().replaceAll('-', '_')}`;
}

/**
 * A list of scalars is joined with commas, as MCP Scripts' own host does. Anything deeper is JSON.
 */
function variableText(value: unknown): string {
  const isScalar = (each: unknown): boolean => typeof each !== 'object' || each === null;
  const isFlat = isScalar(value) || (Array.isArray(value) && value.every(isScalar));
  return isFlat ? String(value) : JSON.stringify(value);
}

function inputVariables(values: JsonObject, declared: string[]): Environment {
  // `a_b` and `a-b` share a variable, and an undeclared input must not replace a validated one.
  const reserved = new Set(declared.map(inputVariable));
  const passed = Object.entries(values).filter(
    ([name]) =>
      declared.includes(name) || (/^[\w-]+$/.test(name) && !reserved.has(inputVariable(name))),
  );
  return Object.fromEntries(
    passed.map(([name, value]) => [inputVariable(name), variableText(value)]),
  );
}

/** `name=value` lines, and the `name<<END` form of GitHub Actions. */
function parseOutputs(text: string): Record<string, string> {
  const outputs = new Map<string, string>();
  const lines = text.split(/\r?\n/);
  const lastPosition = new Map(lines.map((line, i) => [line, i]));
  for (let i = 0; i < lines.length; i++) {
    const line = lines[i]?.trim() ?? '';
    const [, name, operator, rest = ''] = /^([^=]+?)(=|<<)(.*)$/s.exec(line) ?? [];
    if (name === undefined) continue;
    if (operator === '=') {
      outputs.set(name, rest);
      continue;
    }
    // Known beforehand, so that many blocks without an end do not each search all that follows.
    const isClosed = (lastPosition.get(rest) ?? 0) > i;
    if (!isClosed) continue;
    const end = lines.indexOf(rest, i + 1);
    outputs.set(name, lines.slice(i + 1, end).join('\n'));
    i = end;
  }
  return Object.fromEntries(outputs);
}

/** The value of the text; `undefined` if it is not JSON. */
function printedJson(text: string): unknown {
  const value = parseJsonOr(text);
  if (value === undefined) return undefined;
  return longNumbersIn(text).length > 0 ? new ExactJson(text.trim()) : value;
}

function assertSuccess(result: RunResult, timeoutMs: number): void {
  const { exitCode, stopped, stdout, stderr, hint } = result;
  if (exitCode === 0 && !stopped) return;
  if (stopped === 'output') {
    throw new Error('The script was stopped: it printed more than the limit of 10 MiB.');
  }
  const reasons = { timeout: `timed out after ${timeoutMs / 1000} s`, cancelled: 'was cancelled' };
  const reason = stopped ? reasons[stopped] : `failed with exit code ${exitCode}`;
  let message = `The script ${reason}.`;
  if (stderr.trim()) message += `\nstderr:\n${stderr.trim()}`;
  if (stdout.trim()) message += `\nstdout:\n${stdout.trim()}`;
  throw new Error(hint ? `${message}\n${hint}` : message);
}

/** The line after the last result mark, or all of the output if there is no mark. */
function markedResult(stdout: string): string {
  const mark = stdout.lastIndexOf(RESULT_MARK);
  if (mark < 0) return stdout;
  return stdout.slice(mark + RESULT_MARK.length).split('\n')[0] ?? '';
}

/** Bash reads its inputs from variables, and may write outputs to the file `$GITHUB_OUTPUT`. */
async function runBash(options: RunOptions, inputs: Environment, folder: string): Promise<unknown> {
  const outputFile = join(folder, `output-${randomUUID()}`);
  writeFileSync(outputFile, '', { mode: 0o600 });
  try {
    const env = { ...options.env, ...inputs, GITHUB_OUTPUT: outputFile };
    const sandbox = withOwn(options.sandbox, [], [outputFile]);
    const result = await runProgram({ ...options, env, sandbox });
    const size = statSync(outputFile, { throwIfNoEntry: false })?.size ?? 0;
    if (size > MAX_OUTPUT_BYTES) result.stopped = 'output';
    assertSuccess(result, options.timeoutMs);

    const { stdout, stderr } = result;
    if (size > 0) {
      return { stdout, stderr, outputs: parseOutputs(readFileSync(outputFile, 'utf8')) };
    }
    const value = printedJson(stdout);
    return value === undefined ? { stdout, stderr, outputs: {} } : value;
  } finally {
    rmSync(outputFile, { force: true });
  }
}

/** Runs the program in a fresh process, and returns the tool's JSON value. */
export async function runScript(
  program: Program,
  values: JsonObject,
  call: Call,
): Promise<unknown> {
  const prepared = await unlessAborted(prepareProgram(program, call), call.signal);
  const { command, args, file, needs = [] } = prepared;
  const options = {
    command,
    args,
    cwd: baseEnvironment().GITHUB_WORKSPACE,
    env: baseEnvironment(call.env),
    sandbox: withOwn(call.sandbox, [file, ...needs]),
    timeoutMs: call.timeoutMs,
    signal: call.signal,
    secrets: call.secrets,
    maxOutputBytes: MAX_OUTPUT_BYTES,
  };

  if (program.language === 'run') {
    return runBash(options, inputVariables(values, program.inputs), dirname(file));
  }

  // JavaScript, Python and Go read their inputs as JSON from stdin.
  const result = await runProgram({ ...options, input: JSON.stringify(values) });
  assertSuccess(result, call.timeoutMs);
  const { stdout, stderr } = result;
  const value = printedJson(program.language === 'script' ? markedResult(stdout) : stdout);
  return value === undefined ? { stdout, stderr } : value;
}
