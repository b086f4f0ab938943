import picocolors from 'picocolors';
import type { Warning } from '../system/errors.js';
import { cut, showInvisible } from '../system/text.js';
import { jsonWithoutCommands, withoutCommands } from './github.js';

const wantsColor = ({ isTTY }: NodeJS.WriteStream): boolean =>
  !process.env.NO_COLOR && (Boolean(isTTY) || Number(process.env.FORCE_COLOR) > 0);

export const colors = picocolors.createColors(wantsColor(process.stdout));
export const errorColors = picocolors.createColors(wantsColor(process.stderr));

/** Text from a file or a server, which must not be able to steer the terminal or a workflow. */
export function safe(text: string): string {
  return withoutCommands(showInvisible(text.replace(/\r\n?/g, '\n')));
}

export function printJson(value: unknown): void {
  process.stdout.write(jsonWithoutCommands(`${JSON.stringify(value, null, 2)}\n`));
}

export function showWarnings(warnings: readonly Pick<Warning, 'message'>[] = []): string[] {
  return warnings.map(({ message }) => `${colors.yellow('warning:')} ${safe(message)}`);
}

const COLUMN_GAP = '  ';
const MIN_LAST_COLUMN_WIDTH = 30;

/** Aligned columns under a heading. On a terminal the last one is cut to the line. */
export function table(heading: readonly string[], rows: readonly (readonly string[])[]): string[] {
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
