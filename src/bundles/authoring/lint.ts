import { existsSync } from 'node:fs';
import { basename, join } from 'node:path';
import { messageOf } from '../../system/errors.js';
import { findProgram } from '../../system/find-program.js';
import { isObject, type JsonObject } from '../../system/json.js';
import { entriesOf, isFolder, isShellBundle } from '../find.js';
import type { Bundle } from '../library.js';
import { specFiles } from '../load.js';
import { definitionsIn, readScriptsSource } from '../mcp-scripts/load.js';
import { DEFAULT_TIMEOUT_S, parseTimeout, TOOL_NAME } from '../mcp-scripts/tool.js';
import { validatorsOf } from '../server.js';
import { parseSource, readBundleFile } from '../source.js';
import type { Problem } from '../tool.js';
import { type LintFinding, lintSpec } from './lint-spec.js';
import { lintPrompt, lintScript, lintSkill, type Report, shellcheck } from './lint-text.js';

const filesBelow = (folder: string): string[] =>
  entriesOf(folder).flatMap((path) => (isFolder(path) ? filesBelow(path) : [path]));

type Warn = (field: (string | number)[], message: string) => void;

const keysOf = (map: unknown): string[] => (isObject(map) ? Object.keys(map) : []);

/** What the published schema of MCP Scripts refuses, although the tool loads and runs. */
function lintDefinition({ env, inputs, timeout, dependencies }: JsonObject, warn: Warn): void {
  for (const name of keysOf(env)) {
    if (/^[A-Z_][A-Z0-9_]*$/.test(name)) continue;
    warn(['env', name], 'A variable is named in upper snake case.');
  }
  for (const name of keysOf(inputs)) {
    if (TOOL_NAME.test(name)) continue;
    warn(['inputs', name], 'A name starts with a letter, and has only letters, digits, _ and -.');
  }
  const isWholeSeconds = Number.isInteger(timeout) && Number(timeout) >= 1;
  if (timeout !== undefined && !isWholeSeconds) {
    const seconds = parseTimeout(timeout) ?? DEFAULT_TIMEOUT_S;
    warn(['timeout'], `It should be whole seconds. It counts as ${seconds}.`);
  }
  const packages = Array.isArray(dependencies) ? dependencies : [];
  for (const [index, dependency] of packages.entries()) {
    const isPinned = /.[@=:]/.test(String(dependency));
    if (!isPinned) warn(['dependencies', index], 'Pin it to a version.');
  }
}

function lintScriptsFile(file: string): LintFinding[] {
  const source = readScriptsSource(file);
  if (!source) return [];
  const findings: LintFinding[] = [];
  for (const { path, definition } of definitionsIn(source)) {
    lintDefinition(definition, (field, message) => {
      const problem = source.problem([...path, ...field], message);
      findings.push({ ...problem, rule: 'schema', severity: 'warning' });
    });
  }
  return findings;
}

async function lintShellBundle(folder: string, { tools }: Bundle): Promise<LintFinding[]> {
  const findings: LintFinding[] = [];
  const reporter =
    (file: string, severity: LintFinding['severity'] = 'error'): Report =>
    (rule, message, line) =>
      findings.push({ file, line, message, rule, severity });
  const check = (
    file: string,
    rules: (text: string, report: Report, file: string) => void,
  ): void => {
    try {
      rules(readBundleFile(file), reporter(file), file);
    } catch (error) {
      // Loading has reported a YAML file that does not parse.
      if (!/\.ya?ml$/i.test(file)) reporter(file)('load', messageOf(error));
    }
  };
  for (const file of specFiles(folder)) {
    check(file, (text) => findings.push(...lintSpec(parseSource(file, text))));
  }
  const scripts = filesBelow(join(folder, 'scripts')).filter((file) => file.endsWith('.sh'));
  for (const file of scripts) check(file, lintScript);
  if (findProgram('shellcheck')) {
    for (const file of scripts) await shellcheck(file, reporter(file));
  } else if (scripts.length > 0) {
    reporter(folder, 'warning')('S3', 'shellcheck is not installed, so it was not run.');
  }
  for (const file of entriesOf(join(folder, 'prompts'))) {
    if (/^[^_].*\.prompt$/.test(basename(file))) check(file, lintPrompt);
  }
  if (existsSync(join(folder, 'SKILL.md'))) check(join(folder, 'SKILL.md'), lintSkill);
  if (!tools.some(({ name }) => name.endsWith('__healthz'))) {
    reporter(folder, 'warning')('authoring', 'Give the bundle a <bundle>__healthz tool.');
  }
  return findings;
}

/** Everything that is wrong with a bundle, or unusual. It runs none of its code. */
export async function lintBundle(bundle: Bundle): Promise<LintFinding[]> {
  const path = bundle.location?.path ?? '';
  const files = [...new Set(bundle.tools.flatMap(({ origin }) => origin ?? []))];
  const findings = isShellBundle(path)
    ? await lintShellBundle(path, bundle)
    : files.flatMap(lintScriptsFile);
  for (const tool of bundle.tools) {
    await validatorsOf(tool).catch((error) =>
      findings.push({
        file: tool.origin ?? path,
        field: tool.name,
        message: messageOf(error),
        rule: 'schema',
        severity: 'error',
      }),
    );
  }
  // A load problem is left out where a rule reports an error for the same field.
  const errors = findings.filter(({ severity }) => severity === 'error');
  const isCovered = ({ file, field }: Problem): boolean =>
    errors.some((error) => error.file === file && error.field === field);
  const unloaded = bundle.problems.filter((problem) => !isCovered(problem));
  return [
    ...unloaded.map((problem): LintFinding => ({ ...problem, rule: 'load', severity: 'error' })),
    ...findings,
  ];
}
