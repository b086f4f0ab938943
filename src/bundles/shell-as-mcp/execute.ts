import { dirname, resolve } from 'node:path';
import { type Environment, minimalEnvironment } from '../../system/environment.js';
import { explain } from '../../system/errors.js';
import { mapValues, own } from '../../system/json.js';
import type { Command } from '../../system/process.js';
import { withOwn } from '../../system/sandbox/grants.js';
import { shellWords } from '../../system/text.js';
import { type Output, runProgram } from '../run.js';
import type { Execution } from '../task-runner.js';
import type { Runtime } from '../tool.js';
import { fillTemplate, type Spec } from './spec.js';

type Values = ReadonlyMap<string, string>;

/**
 * The tool's variables. Later sources win: minimal and passed ones, secrets, `fromRuntime`,
 * `static`, `fromParams`.
 */
export function environmentOf(
  { env }: Spec['execution'],
  bundle: string,
  values: Values,
  runtime: Runtime,
): Environment {
  const result = minimalEnvironment({ ...runtime.passed, ...runtime.secrets });
  result.SHELL_AS_MCP_SPEC_DIR ||= dirname(bundle);
  const server = { ...result, ...runtime.nameable, ...runtime.secrets };
  for (const [target, sources] of Object.entries(env.fromRuntime)) {
    const names = [target, sources].flat();
    const value = names.map((name) => own(server, name)).find(Boolean);
    if (typeof value === 'string') result[target] = value;
  }
  Object.assign(
    result,
    mapValues(env.static, (template) => fillTemplate(template, values)),
  );
  for (const [target, parameter] of Object.entries(env.fromParams)) {
    const value = values.get(parameter);
    if (value !== undefined) result[target] = value;
  }
  return result;
}

function wordsOf({ script, command }: Spec['execution'], bundle: string, values: Values): string[] {
  const fill = (template: string): string => fillTemplate(template, values);
  if (!script) return [command?.executable ?? '', ...(command?.args ?? [])].map(fill);
  return [
    ...(script.interpreter ? [script.interpreter] : []),
    resolve(bundle, fill(script.path)),
    ...script.args.map(fill),
  ];
}

/** PowerShell also ends a string at a typographic single quote, so those are doubled too. */
function quoteForPowerShell(word: string): string {
  return `'${word.replace(/['\u2018-\u201b]/g, '$&$&')}'`;
}

/**
 * In shell mode every word is quoted for that shell, so all that the shell adds is its login
 * profile.
 */
function throughShell(
  { shell }: Spec['execution'],
  words: string[],
): Pick<Command, 'command' | 'args'> {
  const [command = '', ...args] = words;
  if (shell.mode !== 'shell') return { command, args };
  const program = shell.path ?? shell.name;
  const kind = /(pwsh|powershell|cmd)(\.exe)?$/i.exec(program)?.[1]?.toLowerCase();
  if (kind === 'cmd') {
    // cmd has no quoting that makes any text safe.
    if (words.some((word) => /["%!^&|<>()\r\n]/.test(word))) {
      throw new Error('An argument holds a character that cmd would interpret.');
    }
    return { command: program, args: [...(shell.args ?? ['/c']), ...words] };
  }
  if (kind) {
    const line = `& ${words.map(quoteForPowerShell).join(' ')}`;
    return { command: program, args: [...(shell.args ?? ['-Command']), line] };
  }
  return { command: program, args: [...(shell.args ?? ['-lc']), shellWords(words)] };
}

interface Invocation {
  spec: Spec;
  bundle: string;
  values: Values;
  runtime: Runtime;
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
    const why = explain(error);
    return { stdout: '', stderr: why, exitCode: -1, ok: false, errorMessage: why };
  }
}

/** Runs the tool to its end, and gives the result with the fields that shell-as-mcp defines. */
export async function executeNow(
  invocation: Invocation,
  signal: AbortSignal,
  present: (text: string) => string,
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
