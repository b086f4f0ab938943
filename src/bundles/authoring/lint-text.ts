import { basename, dirname } from 'node:path';
import { minimalEnvironment } from '../../system/environment.js';
import { own, parseJsonOr } from '../../system/json.js';
import { runProgram } from '../run.js';
import { parseSource, splitFrontmatter } from '../source.js';

/** Reports a broken rule in the file that is being checked. */
export type Report = (rule: string, message: string, line?: number) => void;

const SHELLCHECK_MS = 60_000;
const SHELLCHECK_OUTPUT_BYTES = 4 * 1024 * 1024;
const FEWEST_CORE_RULES = 3;

/** Rules S1 and S2: how a shell script must start. */
export function lintScript(text: string, report: Report): void {
  const [first, ...rest] = text.split('\n');
  const next = rest.findIndex((line) => line.trim());
  if (first !== '#!/usr/bin/env bash') {
    report('S1', 'The first line must be #!/usr/bin/env bash.', 1);
  }
  if (!/set -euo pipefail|set -eu -o pipefail/.test(rest[next] ?? '')) {
    report(
      'S2',
      'The line after the first must be set -euo pipefail, before any comment.',
      next + 2,
    );
  }
}

/** Rule S3: shellcheck must find nothing. */
export async function shellcheck(file: string, report: Report): Promise<void> {
  const { exitCode, stdout, stderr } = await runProgram({
    command: 'shellcheck',
    args: ['-x', '--format=json', `./${basename(file)}`],
    cwd: dirname(file),
    env: minimalEnvironment(),
    timeoutMs: SHELLCHECK_MS,
    maxOutputBytes: SHELLCHECK_OUTPUT_BYTES,
  });
  const notes = parseJsonOr(stdout, []) as { line: number; code: number; message: string }[];
  for (const { line, code, message } of notes) report('S3', `SC${code}: ${message}`, line);
  if (exitCode !== 0 && notes.length === 0) report('S3', `shellcheck failed: ${stderr.trim()}`);
}

function frontmatterOf(file: string, text: string): { fields: unknown; body: string } | undefined {
  try {
    const parts = splitFrontmatter(text);
    return parts && { fields: parseSource(file, parts.frontmatter).value, body: parts.body };
  } catch {
    return undefined; // The rule that wants frontmatter reports it.
  }
}

/** Rules P1 to P4, for a `.prompt` file. */
export function lintPrompt(text: string, report: Report, file: string): void {
  const fence = text.split('\n').findIndex((line) => line.includes('```'));
  if (fence >= 0) report('P1', 'A prompt cannot hold triple backticks.', fence + 1);
  const parts = frontmatterOf(file, text);
  if (!parts) report('P2', 'It must open with YAML frontmatter between two --- lines.', 1);
  if (parts && !own(parts.fields, 'model')) report('P3', 'The frontmatter needs a model.', 1);
  if (parts && !parts.body.trim()) report('P4', 'The body is empty.');
}

const codeSpans = (text: string): string[] =>
  [...text.matchAll(/`([^`\n]+)`/g)].map(([, span = '']) => span);

/** Rules K1 to K5, for a bundle's SKILL.md. */
export function lintSkill(text: string, report: Report, file: string): void {
  const { fields, body = text } = frontmatterOf(file, text) ?? {};
  const description = String(own(fields, 'description') ?? '');
  if (!/^[a-z0-9-]+$/.test(String(own(fields, 'name') ?? '')) || !description) {
    report('K1', 'The frontmatter needs a name of a-z, 0-9 and -, and a description.', 1);
  }
  const occasions = [own(fields, 'given-when-to')].flat();
  const hasOccasion = occasions.some((each) => own(each, 'given') && own(each, 'when_to'));
  if (!/use when/i.test(description) && !hasOccasion) {
    report('K2', 'The description must say "Use when ...".', 1);
  }

  const sections = body.split(/^## +/m).slice(1);
  const section = (title: string): string | undefined =>
    sections.find((each) => each.split('\n')[0]?.trim() === title)?.slice(title.length);
  if (section('Scope') === undefined) report('K3', 'It needs a section "## Scope".');
  const coreRules = section('Core Rules')?.match(/^[ \t]*\d+\./gm) ?? [];
  if (coreRules.length < FEWEST_CORE_RULES) {
    report('K3', 'It needs a section "## Core Rules" with three or more numbered rules.');
  }
  if (!section('Workflow')?.trim()) {
    report('K3', 'It needs a section "## Workflow" that is not empty.');
  }
  for (const span of codeSpans(section('Resources') ?? '')) {
    const foreign =
      /^(\/|(tasks|tmp|dist|node_modules|__pycache__|\.kms|\.todo_tasks|\.vscode|\.idea)\/)/;
    if (foreign.test(span)) report('K4', `The resource ${span} is not a file of the bundle.`);
  }
  for (const span of codeSpans(body)) {
    if (/(^|[\s/])\.env\b|(^|[\s="'])\/(Users|home|root|var|opt|etc)(\/|$)/.test(span)) {
      report('K5', `${span} names a file of one machine.`);
    }
  }
}
