import picocolors from 'picocolors';
import { stringifyExact } from '../system/exact-json.js';
import { cut, showInvisible } from '../system/text.js';

const wantsColor = ({ isTTY }: NodeJS.WriteStream): boolean =>
  !process.env.NO_COLOR && (Boolean(isTTY) || Number(process.env.FORCE_COLOR) > 0);

export const colors = picocolors.createColors(wantsColor(process.stdout));
export const errorColors = picocolors.createColors(wantsColor(process.stderr));

// GitHub's runner reads commands from a step's output: any line that starts with `::`, and `##[`
// anywhere in a line.

export const onGitHub = (): boolean => process.env.GITHUB_ACTIONS === 'true';

/** Spells out what the runner would take for a command. Elsewhere the text stays as it is. */
export function withoutCommands(text: string): string {
  if (!onGitHub()) return text;
  return text.replaceAll('##[', '##\\u{5b}').replace(/^([^\S\r\n]*)::/gm, '$1\\u{3a}:');
}

/** The same for JSON, which keeps its value. None of its lines can start with a colon. */
function jsonWithoutCommands(json: string): string {
  return onGitHub() ? json.replaceAll('##[', '##\\u005b') : json;
}

/** Text from a file or a server, which must not be able to steer the terminal or a workflow. */
export function safe(text: string): string {
  return withoutCommands(showInvisible(text.replace(/\r\n?/g, '\n')));
}

export function printJson(value: unknown): void {
  process.stdout.write(jsonWithoutCommands(`${stringifyExact(value, 2)}\n`));
}

export function showWarnings(
  warnings: readonly { message: string }[] = [],
  paint = colors,
): string[] {
  return warnings.map(({ message }) => `${paint.yellow('warning:')} ${safe(message)}`);
}

/** For stderr. */
export const showError = (text: string): string => `${errorColors.red('error:')} ${safe(text)}`;

const COLUMN_GAP = '  ';
const MIN_LAST_COLUMN_WIDTH = 30;

/** Aligned columns under a heading. On a terminal the last one is cut to the line. */
export function table(heading: string[], rows: string[][], ...ifEmpty: string[]): string[] {
  if (rows.length === 0) return ifEmpty;
  const cells = [heading, ...rows].map((row) => row.map((cell) => safe(cell).replace(/\s+/g, ' ')));
  const widths = heading.map((_, column) =>
    cells.reduce((most, row) => Math.max(most, row[column]?.length ?? 0), 0),
  );
  const lines = cells.map((row) =>
    row
      .map((cell, column) => cell.padEnd(widths[column] ?? 0))
      .join(COLUMN_GAP)
      .trimEnd(),
  );
  const fixed = widths.slice(0, -1).reduce((sum, width) => sum + width + COLUMN_GAP.length, 0);
  const room = process.stdout.columns
    ? Math.max(process.stdout.columns, fixed + MIN_LAST_COLUMN_WIDTH)
    : Number.POSITIVE_INFINITY;
  return lines.map((line, i) => (i === 0 ? colors.dim(line) : cut(line, room)));
}

export function colorDiff(diff: string): string {
  const paints: Record<string, (text: string) => string> = {
    '+': colors.green,
    '-': colors.red,
    '@': colors.dim,
  };
  return safe(diff)
    .split('\n')
    .map((line) => paints[line[0] ?? '']?.(line) ?? line)
    .join('\n');
}

/**
 * One line on stderr that is rewritten on a terminal. In a log it is repeated every few seconds.
 */
export function showProgress(): { update(text: string): void; end(): void } {
  const { stderr } = process;
  const clear = '\r\u001b[K';
  let shownAt = stderr.isTTY ? 0 : Date.now();
  return {
    update(text) {
      if (Date.now() - shownAt < (stderr.isTTY ? 100 : 2000)) return;
      shownAt = Date.now();
      stderr.write(
        stderr.isTTY ? clear + cut(safe(text), (stderr.columns || 80) - 1) : `${safe(text)}\n`,
      );
    },
    end() {
      if (stderr.isTTY) stderr.write(clear);
    },
  };
}
