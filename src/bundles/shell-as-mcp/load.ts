import { existsSync } from 'node:fs';
import { basename, resolve } from 'node:path';
import { DISTINCTIVE_LENGTH, looksSecret } from '../../config/mask.js';
import { messageOf } from '../../system/errors.js';
import { compact, type JsonObject, mapValues, own } from '../../system/json.js';
import { findProgram } from '../../system/process.js';
import { redact } from '../../system/text.js';
import {
  fileProblem,
  parseSource,
  readBundleFile,
  type Source,
  schemaProblems,
} from '../source.js';
import { indentedJson } from '../tasks.js';
import {
  type Finding,
  type Loaded,
  type Problem,
  type Runtime,
  ShapedResult,
  type Tool,
} from '../tool.js';
import { environmentOf } from './command.js';
import { asText, execute, executeNow, presentable } from './execute.js';
import { PLACEHOLDER, parseTsDoc, type Spec, specSchema } from './spec.js';

const MODE = '__mcp_response_mode';
/** Whoever sets one of these decides what code runs. */
const STEERS_EXECUTION =
  /^(PATH|IFS|BASH_ENV|SHELLOPTS|BASHOPTS|PS4|PROMPT_COMMAND|NODE_OPTIONS|PYTHON(PATH|STARTUP|HOME)|PERL5(OPT|LIB)|RUBYOPT|(LD|DYLD|BASH_FUNC)_.*)$/i;
const SHELL = /^((ba|z|da|k)?sh|pwsh|powershell|cmd)(\.exe)?$/i;
const hasPlaceholder = (text: string): boolean => text.search(PLACEHOLDER) >= 0;

/** What the schema cannot say, chiefly the fields through which an argument would become code. */
function unsafeFields({
  execution: { env, command, script },
}: Spec): [path: (string | number)[], message: string][] {
  const steering = (field: 'fromParams' | 'static', names: string[]): [string[], string][] =>
    names
      .filter((name) => STEERS_EXECUTION.test(name))
      .map((name) => [
        ['execution', 'env', field, name],
        `An input cannot be mapped onto ${name}, which decides what code runs.`,
      ]);
  const codeAt =
    command && SHELL.test(basename(command.executable))
      ? command.args.findIndex((arg) => /^(-\w*c|-command|\/c)$/i.test(arg)) + 1
      : 0;
  const asCode: [(string | number)[], string][] =
    codeAt > 0 && hasPlaceholder(command?.args[codeAt] ?? '')
      ? [
          [
            ['execution', 'command', 'args', codeAt],
            'A placeholder here would run as shell code. Pass it through env.fromParams.',
          ],
        ]
      : [];
  return [
    ...(Boolean(script) === Boolean(command)
      ? [[['execution'], 'Give exactly one of script and command.'] as [string[], string]]
      : []),
    ...steering('fromParams', Object.keys(env.fromParams)),
    ...steering(
      'static',
      Object.keys(env.static).filter((name) => hasPlaceholder(env.static[name] ?? '')),
    ),
    ...asCode,
  ];
}

export function matchesPlatform({ kernel, arch }: { kernel: string; arch: string }): boolean {
  const archs: Record<string, string[]> = { x64: ['x86_64', 'amd64'], arm64: ['aarch64'] };
  const kernels = [process.platform, ...(process.platform === 'win32' ? ['windows', 'nt'] : [])];
  return (
    kernels.includes(kernel.toLowerCase()) &&
    [process.arch, ...(archs[process.arch] ?? [])].includes(arch.toLowerCase())
  );
}

function check({ execution }: Spec, bundle: string, runtime: Runtime): Finding[] {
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

function missingSecrets({ execution }: Spec, bundle: string, runtime: Runtime): string[] {
  const { fromRuntime, fromParams } = execution.env;
  const filled = environmentOf(execution, bundle, new Map(), runtime);
  return Object.entries(fromRuntime)
    .filter(([target]) => looksSecret(target) && !filled[target] && !fromParams[target])
    .map(([target, sources]) => [sources].flat()[0] ?? target);
}

function inputSchemaOf({ tool: { input } }: Spec): JsonObject {
  const required = (input.required ?? []).filter((name) => Object.hasOwn(input.properties, name));
  const mode = {
    type: 'string',
    enum: ['content', 'structuredContent'],
    description: 'How the result is returned. Default: content.',
  };
  return {
    type: 'object',
    properties: { ...mapValues(input.properties, compact), [MODE]: mode },
    ...(required.length > 0 && { required }),
  };
}

function toTool(spec: Spec, description: string, bundle: string, origin: string): Tool {
  const { name, input } = spec.tool;
  const background = spec.execution.taskMode === 'async';
  // Scripts inherit everything, so whatever looks like a secret there is masked in what they print.
  const secrets = (runtime: Runtime): string[] =>
    Object.entries(environmentOf(spec.execution, bundle, new Map(), runtime))
      .filter(
        ([variable, value]) =>
          value.length >= (variable in spec.execution.env.static ? DISTINCTIVE_LENGTH : 6) &&
          !value.startsWith('/') &&
          looksSecret(variable),
      )
      .map(([, value]) => value);
  return {
    name,
    description: description.includes(`@param ${MODE}`)
      ? description
      : `${description}\n@param ${MODE} Optional: content (default) or structuredContent.`,
    inputSchema: inputSchemaOf(spec),
    annotations:
      'confirm_action' in input.properties
        ? { destructiveHint: true }
        : name.endsWith('__healthz')
          ? { readOnlyHint: true }
          : undefined,
    origin,
    background,
    secrets,
    missingSecrets: (runtime) => missingSecrets(spec, bundle, runtime),
    check: (runtime) => check(spec, bundle, runtime),
    async run(args, runtime) {
      const given = Object.keys(input.properties).filter(
        (key) => key !== MODE && own(args, key) !== undefined,
      );
      const invocation = {
        spec,
        bundle,
        runtime,
        values: new Map(given.map((key) => [key, String(own(args, key))])),
      };
      if (background) {
        const hidden = [...Object.values(runtime.secrets), ...secrets(runtime)];
        const { taskId, status, toolName } = runtime.tasks.start(name, {
          run: (output, signal) => execute(invocation, signal, output),
          present: (text) => presentable(redact(text, hidden)),
        });
        return indentedJson({ taskId, status, toolName });
      }
      const result = await executeNow(invocation, runtime.signal);
      const isError = result.status === 'error';
      return new ShapedResult(
        own(args, MODE) === 'structuredContent'
          ? { structuredContent: result, isError }
          : { text: asText(result), isError },
      );
    },
  };
}

function fromSource(source: Source, bundle: string): Tool | Problem[] {
  const { data: spec, error } = specSchema.safeParse(source.value);
  if (!spec) return schemaProblems(source, [], error.issues);
  const problems = unsafeFields(spec).map(([path, message]) => source.problem(path, message));
  try {
    const description = parseTsDoc(spec.tool.description);
    return problems.length > 0 ? problems : toTool(spec, description, bundle, source.file);
  } catch (cause) {
    return [...problems, source.problem(['tool', 'description'], messageOf(cause))];
  }
}

/** The tool in one YAML file of the bundle folder `bundle`. */
export function loadShellTool(file: string, bundle: string): Loaded {
  try {
    const made = fromSource(parseSource(file, readBundleFile(file)), bundle);
    return Array.isArray(made)
      ? { tools: [], problems: made, paths: [file] }
      : { tools: [made], problems: [], paths: [file] };
  } catch (error) {
    return { tools: [], problems: [fileProblem(file, error)], paths: [file] };
  }
}
