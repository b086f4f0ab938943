import { stringifyExact } from '../../system/exact-json.js';
import { isMap, sameJson } from '../../system/json.js';
import { align, type Member } from './align.js';
import type { Edits, Span } from './text.js';

/** A value in JSON or in YAML's flow style. Only containers have `children`. */
export interface Bracketed extends Span {
  children?: (Span & { key?: string; value: Bracketed })[];
}

export interface BracketStyle {
  /** One level of indentation; empty when the document is on one line. */
  unit: string;
  /** What follows a colon or a comma on the same line. */
  space: string;
  /** Matches white space and comments. Sticky. */
  filler: RegExp;
  /** Matches the blanks and the comment that end a line, if nothing else follows. Sticky. */
  restOfLine: RegExp;
}

const BLANKS = /[ \t]*/y;

function inline(value: unknown, space: string): string {
  if (Array.isArray(value)) {
    return `[${value.map((item) => inline(item, space)).join(`,${space}`)}]`;
  }
  if (!isMap(value)) return stringifyExact(value);
  const members = Object.entries(value).map(
    ([key, member]) => `${JSON.stringify(key)}:${space}${inline(member, space)}`,
  );
  return members.length === 0 ? '{}' : `{${space}${members.join(`,${space}`)}${space}}`;
}

/**
 * `indent` is that of the line on which the value starts; without it the value stays on that line.
 */
function render({ key, after }: Member, style: BracketStyle, indent: string | undefined): string {
  const text =
    indent === undefined || !style.unit
      ? inline(after, style.space)
      : stringifyExact(after, style.unit).replaceAll('\n', `\n${indent}`);
  return key === undefined ? text : `${JSON.stringify(key)}:${style.space}${text}`;
}

/** Writes members into an empty container, after any comment that it holds. */
function fillEmpty(
  edits: Edits,
  node: Span,
  members: Member[],
  style: BracketStyle,
  onLines: boolean,
): void {
  const inner = edits.text.slice(node.start + 1, node.end - 1);
  if (!onLines && !inner.trim()) {
    const items = members.map((member) => render(member, style, undefined));
    edits.replace(node.start + 1, node.end - 1, items.join(`,${style.space}`));
    return;
  }
  const outer = edits.indentAt(node.start);
  const indent = outer + style.unit;
  const items = members.map((member) => `\n${indent}${render(member, style, indent)}`).join(',');
  edits.replace(node.start + 1 + inner.trimEnd().length, node.end - 1, `${items}\n${outer}`);
}

function removeChild(
  edits: Edits,
  child: Span,
  comma: number | undefined,
  style: BracketStyle,
): void {
  // A comma right after the child goes with it. One behind a comment is removed by itself.
  const adjacent = comma !== undefined && !edits.text.slice(child.end, comma).trim();
  if (comma !== undefined && !adjacent) edits.replace(comma, comma + 1, '');
  const end = adjacent ? comma + 1 : child.end;
  const ownsLines =
    edits.startsLine(child.start) && edits.skip(style.restOfLine, end) === edits.lineEnd(end);
  if (ownsLines) edits.removeLines({ start: child.start, end });
  else edits.replace(child.start, adjacent ? edits.skip(BLANKS, end) : end, '');
}

/** Edits, adds and removes the children of a container, and keeps its commas right. */
function editMembers(
  edits: Edits,
  node: Required<Bracketed>,
  members: Member[],
  style: BracketStyle,
): void {
  const { children } = node;
  const commas = children.map(({ end }) => {
    const at = edits.skip(style.filler, end);
    return edits.text[at] === ',' ? at : undefined;
  });
  const trailingComma = commas.at(-1) !== undefined;
  const firstOnLine = children.find((child) => edits.startsLine(child.start));
  const indent = firstOnLine && edits.indentAt(firstOnLine.start);
  const onLines = indent !== undefined;
  const endOfLine = (at: number): number => (onLines ? edits.skip(style.restOfLine, at) : at);

  // A new member goes after the last child that was kept, or at the start while there is none.
  let insertAt = onLines ? endOfLine(node.start + 1) : (children[0] as Span).start;
  let afterKept = false;
  for (const [i, member] of members.entries()) {
    const wantsComma = i < members.length - 1 || trailingComma;
    const child = member.from === undefined ? undefined : children[member.from];
    if (!child) {
      const text = render(member, style, indent) + (wantsComma ? ',' : '');
      if (onLines) edits.insert(insertAt, `\n${indent}${text}`);
      else if (afterKept) edits.insert(insertAt, style.space + text);
      else edits.insert(insertAt, wantsComma ? text + style.space : text);
      continue;
    }
    editBracketed(edits, child.value, member, style, onLines);
    const comma = commas[member.from as number];
    if (wantsComma && comma === undefined) edits.insert(child.end, ',');
    if (!wantsComma && comma !== undefined) {
      const end = onLines ? comma + 1 : edits.skip(BLANKS, comma + 1);
      edits.replace(comma, end, '');
    }
    insertAt = endOfLine(comma === undefined ? child.end : comma + 1);
    afterKept = true;
  }

  const kept = new Set(members.map((member) => member.from));
  children.forEach((child, i) => {
    if (!kept.has(i)) removeChild(edits, child, commas[i], style);
  });
}

/** Whether a container has anything but blanks and commas around its children. */
function hasComments(text: string, { start, end, children = [] }: Bracketed): boolean {
  const gapStarts = [start + 1, ...children.map((child) => child.end)];
  return gapStarts.some((gapStart, i) => {
    const gapEnd = children[i]?.start ?? end - 1;
    return /[^\s,]/.test(text.slice(gapStart, gapEnd));
  });
}

/**
 * Rewrites what differs within `node`. `onLines` says whether its neighbours each stand on a line
 * of their own.
 */
export function editBracketed(
  edits: Edits,
  node: Bracketed,
  change: Member,
  style: BracketStyle,
  onLines: boolean,
): void {
  if (sameJson(change.before, change.after)) return;
  const { children } = node;
  const keys = children?.map((child) => child.key);
  const members = keys && align(change.before, change.after, keys);
  // A container that loses all its members is written anew, unless that would lose a comment.
  const becomesEmpty = members?.length === 0 && !hasComments(edits.text, node);
  if (!children || !members || becomesEmpty) {
    const indent = onLines ? edits.indentAt(node.start) : undefined;
    edits.replace(node.start, node.end, render({ after: change.after }, style, indent));
  } else if (children.length === 0) {
    fillEmpty(edits, node, members, style, onLines && style.unit !== '');
  } else {
    editMembers(edits, { ...node, children }, members, style);
  }
}
