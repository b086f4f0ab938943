import { dirname, resolve } from 'node:path';
import type { Environment } from '../../system/environment.js';
import { mapValues, own } from '../../system/json.js';
import type { Command } from '../../system/process.js';
import { shellWords } from '../../system/text.js';
import type { Runtime } from '../tool.js';
import { fillTemplate, type Spec } from './spec.js';

type Values = ReadonlyMap<string, string>;

/** Each step overrides the ones before it. */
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
    const value = [target, sources]
      .flat()
      .map((name) => own(server, name))
      .find(Boolean);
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

/** In shell mode every word is quoted for that shell, so all that the shell adds is its login profile. */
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
    if (words.some((word) => /["%!^&|<>()\r\n]/.test(word)))
      throw new Error('An argument holds a character that cmd would interpret.');
    return { command: program, args: [...(shell.args ?? ['/c']), ...words] };
  }
  const line = kind
    ? `& ${words.map((word) => `'${word.replace(/['\u2018-\u201b]/g, '$&$&')}'`).join(' ')}`
    : shellWords(words);
  return { command: program, args: [...(shell.args ?? (kind ? ['-Command'] : ['-lc'])), line] };
}
