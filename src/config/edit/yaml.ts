import { messageOf } from '../../system/errors.js';
import * as YAML from '../../system/inlined/yaml.js';
import { deeperThan, isObject, sameJson } from '../../system/json.js';
import { overLimit } from '../../system/limits.js';
import { align, type Member } from './align.js';
import { type Bracketed, editBracketed } from './brackets.js';
import { Edits, type Format, type Span, syntaxError } from './text.js';
import { inlineAliases } from './yaml-aliases.js';
import { EXACT_NUMBER, keepDigits } from './yaml-numbers.js';

type Node = YAML.ParsedNode;
type Block = YAML.YAMLMap.Parsed | YAML.YAMLSeq.Parsed;

/** An item of a block, from its key or dash to the end of its value. */
interface Item extends Span {
  key?: string;
  /** The offset after the colon or dash. */
  lead: number;
  value: Node | null;
}

interface Style {
  indent: number;
  indentSeq: boolean;
}

/** `!!omap` is read as the list that it is written as. The library's own takes quadratic time. */
const ORDERED_MAP: YAML.CollectionTag = {
  tag: 'tag:yaml.org,2002:omap',
  collection: 'seq',
  resolve: (list) => list,
};

/** The nodes of a text with their positions. Its faults are in `errors`. */
export function readNodes(text: string, lineCounter?: YAML.LineCounter): YAML.Document.Parsed {
  // A lone carriage return is a line break to YAML but not to the library. Swapping it keeps every
  // offset.
  return YAML.parseDocument(text.replace(/\r(?!\n)/g, '\n'), {
    merge: true,
    // `inlineAliases` checks this, in linear time.
    uniqueKeys: false,
    customTags: (tags) => [ORDERED_MAP, ...tags],
    keepSourceTokens: true,
    prettyErrors: false,
    logLevel: 'error',
    lineCounter,
  });
}

const isBlock = (node: unknown): node is Block => YAML.isCollection(node) && !node.flow;
const keyOf = (key: unknown): string => (YAML.isScalar(key) ? String(key.source ?? key.value) : '');
/** Whether a node is written in brackets, as `[a]` or `{ a: 1 }`, and is not empty. */
const isFilledFlow = (node: Node): boolean =>
  YAML.isCollection(node) && Boolean(node.flow) && node.items.length > 0;
const isFilled = (value: unknown): boolean =>
  (Array.isArray(value) || isObject(value)) && Object.keys(value).length > 0;

/**
 * Where a node's own text ends, before any comment or blank line that the library counts with it.
 */
function endOf(text: string, node: Node): number {
  const last = isBlock(node) ? node.items.at(-1) : undefined;
  if (last) return endOf(text, YAML.isPair(last) ? (last.value ?? last.key) : last);
  let end = node.range[1];
  while (end > 0 && /\s/.test(text[end - 1] as string)) end--;
  return end;
}

function itemsOf(text: string, block: Block): Item[] {
  if (YAML.isMap(block)) {
    return block.items.map(({ key, value, srcToken }) => {
      const colon = srcToken?.sep?.find((token) => token.type === 'map-value-ind');
      const lead = (colon?.offset ?? key.range[1]) + 1;
      // An anchor, a tag or a `?` may stand before the key.
      const prefix = srcToken?.start.find((token) => !/space|newline|comment/.test(token.type));
      const start = prefix?.offset ?? key.range[0];
      const end = Math.max(lead, endOf(text, value ?? key));
      return { key: keyOf(key), start, lead, end, value };
    });
  }
  const dashes = (block.srcToken as YAML.CST.BlockSequence).items.flatMap((item) =>
    item.start.filter((token) => token.type === 'seq-item-ind'),
  );
  return block.items.map((value, i) => {
    const start = dashes[i]?.offset ?? value.range[0];
    return { start, lead: start + 1, end: Math.max(start + 1, endOf(text, value)), value };
  });
}

function toBracketed(node: Node): Bracketed {
  const span = { start: node.range[0], end: node.range[1] };
  if (!YAML.isCollection(node)) return span;
  const children = (node as Block).items.map((item) => {
    if (!YAML.isPair(item)) {
      const value = toBracketed(item);
      return { ...value, value };
    }
    const value = toBracketed(item.value ?? item.key);
    return { key: keyOf(item.key), start: item.key.range[0], end: value.end, value };
  });
  return { ...span, children };
}

/**
 * Quotes what YAML 1.1 would take for something else, such as `no`, since many readers still follow
 * it.
 */
function render(value: unknown, style: Style, column: number): string {
  const options = {
    ...style,
    lineWidth: 0,
    blockQuote: false,
    aliasDuplicateObjects: false,
    compat: 'yaml-1.1',
    doubleQuotedAsJSON: true,
  } as const;
  const text = YAML.stringify(value, { ...options, customTags: [EXACT_NUMBER] }).replace(/\n$/, '');
  return text.replace(/\n(?=.)/g, `\n${' '.repeat(column)}`);
}

function renderMember({ key, after }: Member, style: Style, column: number): string {
  return render(key === undefined ? [after] : { [key]: after }, style, column);
}

/** What follows an item's colon or dash: a space and the value, or a line break and a block. */
function renderValue(item: Item, value: unknown, style: Style, column: number): string {
  // Rendered under a stand-in dash or key, so that the library indents it as it would there.
  if (item.key === undefined) return render([value], style, column).slice('-'.length);
  return render({ k: value }, style, column).slice('k:'.length);
}

/** A string in the quotes of the one it replaces. Single ones stay if it needs no escapes. */
function requote(old: YAML.Scalar, text: string): string {
  const isPrintableWithoutQuote = /^[ -&(-~]*$/.test(text);
  return old.type === 'QUOTE_SINGLE' && isPrintableWithoutQuote
    ? `'${text}'`
    : JSON.stringify(text);
}

function editFlow(edits: Edits, node: Node, change: Member, style: Style): void {
  const flowStyle = {
    unit: ' '.repeat(style.indent),
    space: ' ',
    filler: /(\s|#[^\r\n]*)*/y,
    restOfLine: /[ \t]*(#[^\r\n]*)?(?=[\r\n])/y,
  };
  editBracketed(edits, toBracketed(node), change, flowStyle, false);
}

function editItem(edits: Edits, item: Item, change: Member, style: Style, column: number): void {
  const { value } = item;
  if (sameJson(change.before, change.after)) return;
  if (isBlock(value) && editBlock(edits, value, change, style)) return;
  if (value && isFilledFlow(value)) {
    editFlow(edits, value, change, style);
    return;
  }
  if (YAML.isScalar(value) && value.type?.startsWith('QUOTE') && typeof change.after === 'string') {
    edits.replace(value.range[0], item.end, requote(value, change.after));
    return;
  }
  const text = renderValue(item, change.after, style, column);
  if (text.startsWith('\n')) {
    // A comment after the old value stays on the key's line.
    edits.replace(item.lead, item.end, '');
    edits.insert(edits.lineEnd(item.end), text);
  } else {
    edits.replace(item.lead, item.end, text);
  }
}

/** Removes an item and the white space after it, so that what follows moves up to its place. */
function removeAndPullUp(edits: Edits, item: Item): void {
  const next = edits.skip(/\s*/y, edits.lineEnd(item.end));
  edits.replace(item.start, next, '');
}

/** Edits a block item by item. Returns false, with nothing edited, if it must be written anew. */
function editBlock(edits: Edits, block: Block, change: Member, style: Style): boolean {
  const items = itemsOf(edits.text, block);
  const [first] = items;
  if (!first || !isFilled(change.after)) return false;
  const keys = items.map((item) => item.key);
  const members = align(change.before, change.after, keys);
  if (!members) return false;

  const column = first.start - edits.lineStart(first.start);
  const newLine = `\n${' '.repeat(column)}`;
  const show = (member: Member): string => renderMember(member, style, column);
  const firstKept = members.findIndex((member) => member.from !== undefined);
  const keptFrom = members[firstKept]?.from;
  if (keptFrom === undefined) {
    const end = edits.lineEnd(items.at(-1)?.end ?? 0);
    edits.replace(first.start, end, members.map(show).join(newLine));
    return true;
  }

  const leading = members.slice(0, firstKept).map((member) => show(member) + newLine);
  edits.insert(first.start, leading.join(''));
  // The first item may share its line with a parent's dash, so that line cannot be removed whole.
  if (keptFrom > 0) removeAndPullUp(edits, first);

  let insertAt = 0;
  for (const member of members.slice(firstKept)) {
    const item = member.from === undefined ? undefined : items[member.from];
    if (item) {
      editItem(edits, item, member, style, column);
      insertAt = edits.lineEnd(item.end);
    } else {
      edits.insert(insertAt, newLine + show(member));
    }
  }

  const kept = new Set(members.map((member) => member.from));
  items.forEach((item, i) => {
    if (i === 0 || kept.has(i)) return;
    if (i < keptFrom) removeAndPullUp(edits, item);
    else edits.removeLines(item);
  });
  return true;
}

/** The indentation that the file already has, for new text to follow. */
function styleOf(edits: Edits, document: YAML.Document.Parsed): Style {
  const style: Partial<Style> = {};
  const column = (node: Node): number => node.range[0] - edits.lineStart(node.range[0]);
  YAML.visit(document, {
    Pair(_, { key, value }) {
      if (!isBlock(value)) return;
      const step = column(value) - column(key as Node);
      if (YAML.isSeq(value)) style.indentSeq ??= step > 0;
      if (step > 1) style.indent ??= step;
    },
  });
  return { indent: 2, indentSeq: true, ...style };
}

/** The offset of the first merge key that is given something other than maps. */
function faultyMergeOffset(document: YAML.Document.Parsed): number {
  let offset = 0;
  YAML.visit(document, {
    Pair(_, { key, value }) {
      const sources = YAML.isSeq(value) ? value.items : [value];
      if (keyOf(key) !== '<<' || sources.every(YAML.isMap)) return undefined;
      offset = (key as Node).range[0];
      return YAML.visit.BREAK;
    },
  });
  return offset;
}

export const yamlFormat: Format = {
  parse(text, name, limits) {
    const document = readNodes(text);
    const [error] = document.errors;
    const tooDeep = (): Error => overLimit(`The nesting of ${name}`, 'configDepth', limits);
    if (error?.code === 'RESOURCE_EXHAUSTION') throw tooDeep();
    if (error?.code === 'MULTIPLE_DOCS') {
      throw syntaxError(name, text, error.pos[0], 'a second document starts here');
    }
    // Some of the library's messages go on to quote the file, which may hold a secret.
    if (error) {
      throw syntaxError(name, text, error.pos[0], error.message.replace(/(: |\n| ").*/s, ''));
    }
    keepDigits(document);
    inlineAliases(document, text, name, limits);
    let value: unknown;
    try {
      value = document.toJS() ?? undefined;
    } catch (cause) {
      const reason = messageOf(cause).replace(/: .*/s, '');
      throw syntaxError(name, text, faultyMergeOffset(document), reason);
    }
    if (deeperThan(value, limits.configDepth)) throw tooDeep();
    // Tags give dates and sets. Everything else expects plain JSON.
    return value === undefined ? undefined : JSON.parse(JSON.stringify(value));
  },

  edit(text, before, after) {
    const edits = new Edits(text);
    const document = readNodes(text);
    const style = styleOf(edits, document);
    const root = document.contents;
    const change = { before, after };
    if (root && isFilledFlow(root)) {
      editFlow(edits, root, change, style);
      return edits.result();
    }
    if (isBlock(root) && editBlock(edits, root, change, style)) return edits.result();

    const rendered = render(after, style, 0);
    if (root && root.range[1] > root.range[0]) {
      edits.replace(root.range[0], endOf(text, root), rendered);
    } else {
      // The file holds no value yet, so the new one goes after any comments.
      const start = text.trimEnd().length;
      const lineBreak = start > 0 ? '\n' : '';
      edits.replace(start, text.length, `${lineBreak}${rendered}\n`);
    }
    return edits.result();
  },
};
