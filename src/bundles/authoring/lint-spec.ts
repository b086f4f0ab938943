import { existsSync } from 'node:fs';
import { basename, dirname, extname, join, resolve } from 'node:path';
import { isObject, type JsonObject, own, valueAt } from '../../system/json.js';
import { PrefixIndex } from '../../system/prefix-index.js';
import { looksSecret } from '../../system/secret-shapes.js';
import { entriesOf } from '../find.js';
import { compatibilitySchema, hasPlaceholder } from '../shell-as-mcp/spec.js';
import type { Source } from '../source.js';
import type { Problem } from '../tool.js';

export interface LintFinding extends Problem {
  /** Such as `Y6`, or `load` and `authoring`. */
  rule: string;
  severity: 'error' | 'warning';
}

const OUTPUT_FIELDS = ['status', 'exit_code', 'stdout', 'stderr', 'command', 'execution_time_ms'];
const SHELL_VARIABLES = ['PATH', 'HOME', 'USER', 'IFS', 'PS1'];

/** Reports `message` at the dotted `field`, unless `holds` is truthy. */
type Check = (holds: unknown, rule: string, field: string, message: string) => void;

const mapAt = (value: unknown, field: string): JsonObject => {
  const found = valueAt(value, field.split('.'));
  return isObject(found) ? found : {};
};

/** Rules Y2 to Y8, on the file's fields, and T1 and T2, on the smoke tests that it needs. */
function checkFormat({ value, file }: Source, check: Check): void {
  const { name, description, input } = mapAt(value, 'tool');
  const { script, command, compatibility } = mapAt(value, 'execution');
  const lacking = OUTPUT_FIELDS.filter(
    (field) => !(field in mapAt(value, 'tool.output.properties')),
  );
  const targets = compatibilitySchema.safeParse(compatibility).data?.targets;
  check(own(value, 'apiVersion') === 'v1', 'Y2', 'apiVersion', 'It must be v1.');
  check(typeof name === 'string' && name.trim(), 'Y3', 'tool.name', 'It must not be empty.');
  check(holdsDocBlock(String(description)), 'Y4', 'tool.description', 'It must be a TSDoc block.');
  check(
    isObject(own(input, 'properties')),
    'Y5',
    'tool.input.properties',
    'It must be a map; write {} for none.',
  );
  check(lacking.length === 0, 'Y6', 'tool.output.properties', `It lacks ${lacking.join(', ')}.`);
  check(
    Boolean(script) !== Boolean(command),
    'Y7',
    'execution',
    'Give exactly one of script and command.',
  );
  check(
    compatibility === undefined || targets,
    'Y8',
    'execution.compatibility',
    'It needs targets with os, kernel and arch.',
  );
  const path = own(script, 'path');
  if (typeof path === 'string' && !hasPlaceholder(path)) {
    const exists = existsSync(resolve(dirname(file), '..', path));
    check(exists, 'missing_script', 'execution.script.path', `There is no ${path} in the bundle.`);
  }

  const scripts = entriesOf(join(dirname(file), '..', 'scripts')).map((path) => basename(path));
  const generic = scripts.find((each) => each.endsWith('__smoke_test.sh'));
  const tested = targets?.filter(({ support }) => support === 'tested') ?? [];
  check(
    tested.length === 0 || generic,
    'T1',
    'execution.compatibility',
    'A tested target needs scripts/<prefix>__smoke_test.sh.',
  );
  if (!generic) return;
  for (const { kernel, arch } of tested) {
    const wanted = `${generic.slice(0, -'.sh'.length)}__${kernel}_${arch}.sh`;
    check(
      scripts.includes(wanted),
      'T2',
      'execution.compatibility',
      `This tested target needs scripts/${wanted}.`,
    );
  }
}

/** What the format's guide asks for, and real bundles sometimes ignore. */
function checkAuthoring({ value, file }: Source, check: Check): void {
  const advise = (holds: unknown, field: string, message: string): void =>
    check(holds, 'authoring', field, message);
  const stem = (path: unknown): string => basename(String(path), extname(String(path)));
  const { name, description, input } = mapAt(value, 'tool');
  const { script, command } = mapAt(value, 'execution');
  const fromParams = mapAt(value, 'execution.env.fromParams');
  const inputs = mapAt(input, 'properties');
  advise(
    /^[a-z0-9]+(_[a-z0-9]+)*__[a-z0-9_]+$/.test(String(name)),
    'tool.name',
    'Name it <bundle>__<action>, in snake case.',
  );
  advise(stem(file) === name, 'tool.name', 'Name the YAML file after the tool.');
  advise(
    !script || stem(own(script, 'path')) === name,
    'execution.script.path',
    'Name the script after the tool.',
  );
  advise(
    !own(own(script, 'args'), 0),
    'execution.script.args',
    'Pass values through env.fromParams, not as arguments.',
  );
  advise(
    Object.keys(inputs).length > 0 || Array.isArray(own(input, 'required')),
    'tool.input',
    'Without inputs, write required: [].',
  );
  const mapped = new Set(Object.values(fromParams));
  const paramLines = String(description).matchAll(/@param (\S+)/g);
  const documented = new PrefixIndex(Array.from(paramLines, ([, word = '']) => word));
  for (const [key, declared] of Object.entries(inputs)) {
    const field = `tool.input.properties.${key}`;
    advise(mapped.has(key), field, 'Map it in execution.env.fromParams.');
    advise(own(declared, 'description'), field, 'Give it a description.');
    advise(documented.startingWith(key).length > 0, field, 'Give it an @param line.');
    advise(!/^_*(dummy|unused|placeholder)/i.test(key), field, 'A tool needs no dummy input.');
  }
  for (const variable of Object.keys(fromParams)) {
    const message = SHELL_VARIABLES.includes(variable)
      ? 'The shell needs this variable for itself.'
      : 'Name it TOOL_<NAME>, in upper snake case.';
    advise(/^TOOL_[A-Z0-9_]+$/.test(variable), `execution.env.fromParams.${variable}`, message);
  }
  for (const [variable, text] of Object.entries(mapAt(value, 'execution.env.static'))) {
    advise(
      !looksSecret(variable) || !text,
      `execution.env.static.${variable}`,
      'It looks like a secret. Use env.fromRuntime.',
    );
  }
  const words = [own(command, 'args') ?? []].flat();
  const shellCode = words.some((word) => word === '-c' || /&&|[;|<>`]/.test(String(word)));
  advise(!shellCode, 'execution.command.args', 'Move shell code into a script.');
}

function holdsDocBlock(text: string): boolean {
  const start = text.indexOf('/**');
  return start >= 0 && text.includes('*/', start + '/**'.length);
}

/** Rules Y and T and the authoring rules, for one YAML file of a shell-as-mcp bundle. */
export function lintSpec(source: Source): LintFinding[] {
  const findings: LintFinding[] = [];
  const check: Check = (holds, rule, field, message) => {
    const severity = rule === 'authoring' ? 'warning' : 'error';
    if (!holds) {
      findings.push({ ...source.problem(field ? field.split('.') : [], message), rule, severity });
    }
  };
  check(isObject(source.value), 'Y1', '', 'The file must hold a map.');
  if (findings.length > 0) return findings;
  checkFormat(source, check);
  checkAuthoring(source, check);
  return findings;
}
