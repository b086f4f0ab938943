// What can be wrong with a shell-as-mcp tool whose file fits the schema.

import { existsSync } from 'node:fs';
import { basename, resolve } from 'node:path';
import { findProgram } from '../../system/find-program.js';
import { looksSecret } from '../../system/secret-shapes.js';
import type { Source } from '../source.js';
import type { Finding, Problem, Runtime } from '../tool.js';
import { environmentOf } from './execute.js';
import { hasPlaceholder, type Spec } from './spec.js';

/** Whoever sets one of these decides what code runs. */
const STEERING_VARIABLES = [
  /^(PATH|IFS|BASH_ENV|SHELLOPTS|BASHOPTS|PS4|PROMPT_COMMAND)$/i,
  /^(NODE_OPTIONS|PYTHON(PATH|STARTUP|HOME)|PERL5(OPT|LIB)|RUBYOPT)$/i,
  /^(LD|DYLD|BASH_FUNC)_.*$/i,
];
const POSIX_SHELL = /^(ba|z|da|k)?sh(\.exe)?$/i;
const WINDOWS_SHELL = /^(pwsh|powershell|cmd)(\.exe)?$/i;
/** What bundles call the architectures that Node calls `x64` and `arm64`. */
const ARCH_ALIASES: Record<string, string[]> = { x64: ['x86_64', 'amd64'], arm64: ['aarch64'] };

/** The positions of the arguments that a shell takes as code. */
function codeArguments(program: string, args: string[]): number[] {
  function after(option: RegExp): number[] {
    const start = args.findIndex((arg) => option.test(arg));
    return start < 0 ? [] : [...args.keys()].slice(start + 1);
  }
  // These join all that follows into one line.
  if (WINDOWS_SHELL.test(program)) return after(/^(-c|-command|\/[ck])$/i);
  if (!POSIX_SHELL.test(program)) return [];
  // Options may stand between `-c` and the code, as in `-c -o pipefail`. What follows it is data.
  const isOption = (at: number): boolean =>
    /^[-+][\w-]*$/.test(args[at] ?? '') || /^[-+]\w*o$/i.test(args[at - 1] ?? '');
  return after(/^-\w*c\w*$/)
    .filter((at) => !isOption(at))
    .slice(0, 1);
}

/** What the schema cannot say, chiefly the fields through which an argument would become code. */
export function unsafeFields({ execution }: Spec, source: Source): Problem[] {
  const { env, command, script } = execution;
  const problems: Problem[] = [];
  const report = (field: (string | number)[], message: string): number =>
    problems.push(source.problem(['execution', ...field], message));
  if (Boolean(script) === Boolean(command)) report([], 'Give exactly one of script and command.');

  const setByInput = {
    fromParams: Object.keys(env.fromParams),
    static: Object.keys(env.static).filter((name) => hasPlaceholder(env.static[name] ?? '')),
  };
  for (const [field, names] of Object.entries(setByInput)) {
    for (const name of names) {
      if (!STEERING_VARIABLES.some((each) => each.test(name))) continue;
      const message = `An input cannot be mapped onto ${name}, which decides what code runs.`;
      report(['env', field, name], message);
    }
  }
  for (const at of command ? codeArguments(basename(command.executable), command.args) : []) {
    if (!hasPlaceholder(command?.args[at] ?? '')) continue;
    const message = 'A placeholder here would run as shell code. Pass it through env.fromParams.';
    report(['command', 'args', at], message);
  }
  return problems;
}

export function matchesPlatform({ kernel, arch }: { kernel: string; arch: string }): boolean {
  const kernels = process.platform === 'win32' ? ['win32', 'windows', 'nt'] : [process.platform];
  const archs = [process.arch, ...(ARCH_ALIASES[process.arch] ?? [])];
  return kernels.includes(kernel.toLowerCase()) && archs.includes(arch.toLowerCase());
}

/** What may keep the tool from running on this machine. It starts nothing. */
export function checkTool({ execution }: Spec, bundle: string, runtime: Runtime): Finding[] {
  const { script, command, compatibility } = execution;
  const findings: Finding[] = [];
  const program = script ? script.interpreter : command?.executable;
  const filled = environmentOf(execution, bundle, new Map(), runtime);
  if (hasPlaceholder(script?.path ?? command?.executable ?? '')) {
    findings.push({
      code: 'caller_chooses_program',
      message: 'An argument decides which program runs.',
    });
  } else if (script && !existsSync(resolve(bundle, script.path))) {
    findings.push({ code: 'missing_script', message: `Its script ${script.path} does not exist.` });
  }
  if (program && !hasPlaceholder(program) && !findProgram(program, filled.PATH)) {
    findings.push({
      code: 'missing_interpreter',
      message: `It needs ${program}, which is not on PATH.`,
    });
  }
  if (compatibility && !compatibility.targets.some(matchesPlatform)) {
    const targets = compatibility.targets.map(({ os, arch }) => `${os}/${arch}`).join(', ');
    findings.push({
      code: 'incompatible_platform',
      message: `It is made for ${targets}, and this is ${process.platform}/${process.arch}.`,
    });
  }
  return findings;
}

export function missingSecrets({ execution }: Spec, bundle: string, runtime: Runtime): string[] {
  const { fromRuntime, fromParams } = execution.env;
  const filled = environmentOf(execution, bundle, new Map(), runtime);
  return Object.entries(fromRuntime)
    .filter(([target]) => looksSecret(target) && !filled[target] && !fromParams[target])
    .map(([target, sources]) => [sources].flat()[0] ?? target);
}
