import { dirname, resolve } from 'node:path';
import type { Environment } from '../../system/environment.js';
import { mapValues, own } from '../../system/json.js';
import type { Command } from '../../system/process.js';
import { shellWords } from '../../system/text.js';
import type { Runtime } from '../tool.js';
import { fillTemplate, type Spec } from './spec.js';

type Values = ReadonlyMap<string, string>;

/**
 * The tool's variables. Later sources win: inherited ones, secrets, `fromRuntime`, `static`,
 * `fromParams`.
 */
export function environmentOf(
  { env }: Spec['execution'],
  bundle: string,
  values: Values,
  runtime: Runtime,
): Environment {
  const result = { ...runtime.inherited, ...runtime.secrets };
  result.SHELL_AS_MCP_SPEC_DIR ||= dirname(bundle);
  const server = { ...result };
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

export function wordsOf(
  { script, command }: Spec['execution'],
  bundle: string,
  values: Values,
): string[] {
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
export function throughShell(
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
