import { randomUUID } from 'node:crypto';
import { readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { unlessAborted } from '../../system/async.js';
import type { Environment } from '../../system/environment.js';
import { type JsonObject, longIntegers, parseJsonOr } from '../../system/json.js';
import { type RunResult, runProgram } from '../run.js';
import { ExactJson } from '../tool.js';
import { baseEnvironment } from './environment.js';
import { RESULT_MARK } from './generate.js';
import { type Program, prepareProgram } from './program.js';

const MAX_OUTPUT_BYTES = 10 * 1024 * 1024;

interface Call {
  env: Environment;
  timeoutMs: number;
  signal: AbortSignal;
  cacheDir: string;
}

export function inputVariable(name: string): string {
  return `INPUT_${name.toUpperCase().replaceAll('-', '_')}`;
}

/** A list of scalars is joined with commas, as the original host does. Anything deeper is JSON. */
function variableText(value: unknown): string {
  const isScalar = (each: unknown): boolean => typeof each !== 'object' || each === null;
  return isScalar(value) || (Array.isArray(value) && value.every(isScalar))
    ? String(value)
    : JSON.stringify(value);
}

function inputVariables(values: JsonObject, declared: string[]): Environment {
  // An undeclared twin such as `a_b` must not replace the validated `a-b`.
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
  for (let i = 0; i < lines.length; i++) {
    const [, name, operator, rest = ''] = /^([^=]+?)(=|<<)(.*)$/.exec(lines[i]?.trim() ?? '') ?? [];
    if (name === undefined) continue;
    const end = operator === '<<' ? lines.indexOf(rest, i + 1) : i;
    if (end < 0) continue;
    outputs.set(name, operator === '=' ? rest : lines.slice(i + 1, end).join('\n'));
    i = end;
  }
  return Object.fromEntries(outputs);
}

function printedJson(text: string): unknown {
  const value = parseJsonOr(text);
  return value !== undefined && longIntegers(text).length > 0 ? new ExactJson(text.trim()) : value;
}

function assertSuccess({ exitCode, stopped, stdout, stderr }: RunResult, timeoutMs: number): void {
  if (exitCode === 0 && !stopped) return;
  if (stopped === 'output')
    throw new Error('The script was stopped: it printed more than the limit of 10 MiB.');
  const reasons = { timeout: `timed out after ${timeoutMs / 1000} s`, cancelled: 'was cancelled' };
  const streams = Object.entries({ stderr, stdout }).flatMap(([label, text]) =>
    text.trim() ? `\n${label}:\n${text.trim()}` : [],
  );
  throw new Error(
    `The script ${stopped ? reasons[stopped] : `failed with exit code ${exitCode}`}.${streams.join('')}`,
  );
}

/** Runs the program in a fresh process, and returns the tool's JSON value. */
export async function runScript(
  program: Program,
  values: JsonObject,
  call: Call,
): Promise<unknown> {
  const { command, args, file } = await unlessAborted(
    prepareProgram(program, call.cacheDir),
    call.signal,
  );
  const base = baseEnvironment();
  const options = {
    command,
    args,
    cwd: base.GITHUB_WORKSPACE,
    timeoutMs: call.timeoutMs,
    signal: call.signal,
    maxOutputBytes: MAX_OUTPUT_BYTES,
  };

  if (program.language !== 'run') {
    const result = await runProgram({
      ...options,
      env: { ...base, ...call.env },
      input: JSON.stringify(values),
    });
    assertSuccess(result, call.timeoutMs);
    const { stdout, stderr } = result;
    const mark = program.language === 'script' ? stdout.lastIndexOf(RESULT_MARK) : -1;
    const value = printedJson(
      mark < 0 ? stdout : (stdout.slice(mark + RESULT_MARK.length).split('\n')[0] ?? ''),
    );
    return value === undefined ? { stdout, stderr } : value;
  }

  const GITHUB_OUTPUT = join(dirname(file), `output-${randomUUID()}`);
  writeFileSync(GITHUB_OUTPUT, '', { mode: 0o600 });
  try {
    const result = await runProgram({
      ...options,
      env: { ...base, ...call.env, ...inputVariables(values, program.inputs), GITHUB_OUTPUT },
    });
    const size = statSync(GITHUB_OUTPUT, { throwIfNoEntry: false })?.size ?? 0;
    assertSuccess(
      size > MAX_OUTPUT_BYTES ? { ...result, stopped: 'output' } : result,
      call.timeoutMs,
    );
    const { stdout, stderr } = result;
    const value = size > 0 ? undefined : printedJson(stdout);
    return value === undefined
      ? {
          stdout,
          stderr,
          outputs: size > 0 ? parseOutputs(readFileSync(GITHUB_OUTPUT, 'utf8')) : {},
        }
      : value;
  } finally {
    rmSync(GITHUB_OUTPUT, { force: true });
  }
}
