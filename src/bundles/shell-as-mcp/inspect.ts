// What can be wrong with a shell-as-mcp tool whose file fits the schema.
import { existsSync } from 'node:fs';
import { basename, resolve } from 'node:path';
import { looksSecret } from '../../config/mask.js';
import { findProgram } from '../../system/process.js';
import type { Finding, Runtime } from '../tool.js';
import { environmentOf } from './command.js';
import { PLACEHOLDER, type Spec } from './spec.js';

interface Fault {
  path: (string | number)[];
  message: string;
}

/** Whoever sets one of these decides what code runs. */
const STEERING_VARIABLES = [
  /^(PATH|IFS|BASH_ENV|SHELLOPTS|BASHOPTS|PS4|PROMPT_COMMAND)$/i,
  /^(NODE_OPTIONS|PYTHON(PATH|STARTUP|HOME)|PERL5(OPT|LIB)|RUBYOPT)$/i,
  /^(LD|DYLD|BASH_FUNC)_.*$/i,
];
const SHELL = /^((ba|z|da|k)?sh|pwsh|powershell|cmd)(\.exe)?$/i;
/** The option after which a shell takes its next argument as code. */
const CODE_OPTION = /^(-\w*c|-command|\/c)$/i;
/** What bundles call the architectures that Node calls `x64` and `arm64`. */
const ARCH_ALIASES: Record<string, string[]> = { x64: ['x86_64', 'amd64'], arm64: ['aarch64'] };

const hasPlaceholder = (text: string): boolean => text.search(PLACEHOLDER) >= 0;

function steeringFaults(field: 'fromParams' | 'static', names: string[]): Fault[] {
  const steering = names.filter((name) => STEERING_VARIABLES.some((each) => each.test(name)));
  return steering.map((name) => ({
    path: ['execution', 'env', field, name],
    message: `An input cannot be mapped onto ${name}, which decides what code runs.`,
  }));
}

/** What the schema cannot say, chiefly the fields through which an argument would become code. */
export function unsafeFields({ execution }: Spec): Fault[] {
  const { env, command, script } = execution;
  const faults: Fault[] = [];
  if (Boolean(script) === Boolean(command)) {
    faults.push({ path: ['execution'], message: 'Give exactly one of script and command.' });
  }

  const templated = Object.keys(env.static).filter((name) =>
    hasPlaceholder(env.static[name] ?? ''),
  );
  faults.push(...steeringFaults('fromParams', Object.keys(env.fromParams)));
  faults.push(...steeringFaults('static', templated));

  if (command && SHELL.test(basename(command.executable))) {
    const codeAt = command.args.findIndex((arg) => CODE_OPTION.test(arg)) + 1;
    if (codeAt > 0 && hasPlaceholder(command.args[codeAt] ?? '')) {
      faults.push({
        path: ['execution', 'command', 'args', codeAt],
        message: 'A placeholder here would run as shell code. Pass it through env.fromParams.',
      });
    }
  }
  return faults;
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
