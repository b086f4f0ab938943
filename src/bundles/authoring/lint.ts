import { existsSync } from 'node:fs';
import { basename, join } from 'node:path';
import { messageOf } from '../../system/errors.js';
import { isObject, own } from '../../system/json.js';
import { findProgram } from '../../system/process.js';
import { entriesOf, isFolder, isShellBundle } from '../find.js';
import type { Bundle } from '../library.js';
import { specFiles } from '../load.js';
import { parseTimeout, TOOL_NAME } from '../mcp-scripts/definition.js';
import { definitionsIn, readScriptsSource } from '../mcp-scripts/load.js';
import { validatorsOf } from '../server.js';
import { parseSource, readBundleFile, type Source } from '../source.js';
import type { LintFinding, Report } from './finding.js';
import { lintSpec } from './lint-spec.js';
import { lintPrompt, lintScript, lintSkill, shellcheck } from './lint-text.js';

const filesBelow = (folder: string): string[] =>
  entriesOf(folder).flatMap((path) => (isFolder(path) ? filesBelow(path) : [path]));

/** What the published schema of MCP Scripts refuses, although the tool loads and runs. */
function lintScriptsFile(source: Source): LintFinding[] {
  return definitionsIn(source).flatMap(
    ({ path, definition: { env, inputs, timeout, dependencies } }) => {
      const keys = (map: unknown): string[] => (isObject(map) ? Object.keys(map) : []);
      const warn = (field: (string | number)[], message: string): LintFinding => ({
        ...source.problem([...path, ...field], message),
        rule: 'schema',
        severity: 'warning',
      });
      const valid = timeout === undefined || (Number.isInteger(timeout) && Number(timeout) >= 1);
      return [
        ...keys(env)
          .filter((name) => !/^[A-Z_][A-Z0-9_]*$/.test(name))
          .map((name) => warn(['env', name], 'A variable is named in upper snake case.')),
        ...keys(inputs)
          .filter((name) => !TOOL_NAME.test(name))
          .map((name) =>
            warn(
              ['inputs', name],
              'A name starts with a letter, and has only letters, digits, _ and -.',
            ),
          ),
        ...(valid
          ? []
          : [
              warn(
                ['timeout'],
                `It should be whole seconds. It counts as ${parseTimeout(timeout) ?? 60}.`,
              ),
            ]),
        ...(Array.isArray(dependencies) ? dependencies : []).flatMap((each, i) =>
          /.[@=:]/.test(String(each)) ? [] : [warn(['dependencies', i], 'Pin it to a version.')],
        ),
      ];
    },
  );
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
  for (const file of specFiles(folder))
    check(file, (text) => findings.push(...lintSpec(parseSource(file, text))));
  const scripts = filesBelow(join(folder, 'scripts')).filter((file) => file.endsWith('.sh'));
  for (const file of scripts) check(file, lintScript);
  if (findProgram('shellcheck')) for (const file of scripts) await shellcheck(file, reporter(file));
  else if (scripts.length > 0)
    reporter(folder, 'warning')('S3', 'shellcheck is not installed, so it was not run.');
  for (const file of entriesOf(join(folder, 'prompts')))
    if (/^[^_].*\.prompt$/.test(basename(file))) check(file, lintPrompt);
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
    : files.flatMap((file) => [readScriptsSource(file) ?? []].flat().flatMap(lintScriptsFile));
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
  const isCovered = (problem: object): boolean =>
    findings.some(
      (each) =>
        each.severity === 'error' &&
        each.file === own(problem, 'file') &&
        each.field === own(problem, 'field'),
    );
  const unloaded = bundle.problems.filter((problem) => !isCovered(problem));
  return [
    ...unloaded.map((problem): LintFinding => ({ ...problem, rule: 'load', severity: 'error' })),
    ...findings,
  ];
}
