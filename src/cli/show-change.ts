import type { TextChange, ToolChange } from '../policy/pins/tool-change.js';
import { colors, safe, withoutCommands } from './output.js';

const INDENT = '  ';
const GAP = ' │ ';
const NARROWEST_FOR_COLUMNS = 100;
const NARROWEST_WRAPPED = 40;
/** Only a text that is past both is hard to read with its marks, and is also shown without. */
const LONGEST_READ_AT_ONCE = 160;
const MOST_MARKS_READ_AT_ONCE = 4;
const MARKED = /(\[-.*?-\]|\{\+.*?\+\})/s;

/** The marks stay, so that nothing rests on colour. */
function colorMarks(text: string): string {
  const paint = (part: string): string => {
    if (part.startsWith('[-')) return colors.red(part);
    return part.startsWith('{+') ? colors.green(part) : part;
  };
  return text.length > 20_000 ? text : text.split(MARKED).map(paint).join('');
}

/** Breaks a text into lines of at most `width`, between words where it can. */
function wrap(text: string, width: number): string[] {
  return (
    text
      .match(new RegExp(`.{1,${width}}(?= |$)|.{1,${width}}`, 'gu'))
      ?.map((line) => line.trim()) ?? []
  );
}

function sideBySide(old: string, now: string, columns: number): string[] {
  const width = Math.floor((columns - 2 * INDENT.length - GAP.length) / 2);
  const [left, right] = [wrap(`was: ${old}`, width), wrap(`now: ${now}`, width)];
  return Array.from({ length: Math.max(left.length, right.length) }, (_, row) => {
    return (left[row] ?? '').padEnd(width) + colors.dim(GAP) + (right[row] ?? '');
  });
}

function showMarked(field: string, marked: string, columns: number): string[] {
  const width = columns - 2 * INDENT.length;
  const whole = `${field}: ${marked}`;
  // It is coloured as one text, since a mark may span lines.
  const text = width >= NARROWEST_WRAPPED ? wrap(whole, width).join('\n') : whole;
  const lines = colorMarks(text).split('\n');
  return lines.map((line, index) => INDENT.repeat(index === 0 ? 1 : 2) + line);
}

function showText({ field, old, new: now, marked }: TextChange, columns: number): string[] {
  const first = showMarked(field, marked, columns);
  if (old === undefined || now === undefined) return first;
  const marks = marked.match(/\[-|\{\+/g)?.length ?? 0;
  if (marked.length <= LONGEST_READ_AT_ONCE || marks <= MOST_MARKS_READ_AT_ONCE) return first;
  const both =
    columns >= NARROWEST_FOR_COLUMNS
      ? sideBySide(old, now, columns)
      : [`was: ${old}`, `now: ${now}`];
  return [...first, ...both.map((line) => INDENT + INDENT + line)];
}

/** What matters about a tool's change, and then its old and new texts. */
export function showChange({ server, tool, facts, texts }: ToolChange, margin = 0): string[] {
  const heading = `${colors.bold(safe(`${server} ${tool}`))}: ${safe(facts.join('; '))}`;
  const columns = (process.stdout.columns ?? 0) - margin;
  const lines = texts.flatMap((text) => showText(text, columns));
  return [heading, ...lines.map((line) => withoutCommands(' '.repeat(margin) + line))];
}
