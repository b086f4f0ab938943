import * as YAML from 'yaml';
import { messageOf } from '../../system/errors.js';
import { deeperThan, isObject, sameJson } from '../../system/json.js';
import { overLimit } from '../../system/limits.js';
import { align, type Member } from './align.js';
import { type Bracketed, editBracketed } from './brackets.js';
import { Edits, type Format, type Span, syntaxError } from './text.js';

type Node = YAML.ParsedNode;
type Block = YAML.YAMLMap.Parsed | YAML.YAMLSeq.Parsed;

/** An item of a block, from its key or dash to the end of its value. `lead` is the offset after the colon or dash. */
interface Item extends Span {
  key?: string;
  lead: number;
  value: Node | null;
}

interface Style {
  indent: number;
  indentSeq: boolean;
}

function read(text: string): YAML.Document.Parsed {
  // A lone carriage return is a line break to YAML but not to the library. Swapping it keeps every offset.
  const options = {
    merge: true,
    keepSourceTokens: true,
    prettyErrors: false,
    logLevel: 'error',
  } as const;
  return YAML.parseDocument(text.replace(/\r(?!\n)/g, '\n'), options);
}

const isBlock = (node: unknown): node is Block => YAML.isCollection(node) && !node.flow;
const keyOf = (key: unknown): string => (YAML.isScalar(key) ? String(key.source ?? key.value) : '');
const isFilled = (value: unknown): boolean =>
  (Array.isArray(value) || isObject(value)) && Object.keys(value).length > 0;

/** Where a node's own text ends, before any comment or blank line that the library counts with it. */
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
      const lead =
        (srcToken?.sep?.find((token) => token.type === 'map-value-ind')?.offset ?? key.range[1]) +
        1;
      const start =
        srcToken?.start.find((token) => !/space|newline|comment/.test(token.type))?.offset ??
        key.range[0];
      return {
        key: keyOf(key),
        start,
        lead,
        end: Math.max(lead, endOf(text, value ?? key)),
        value,
      };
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
    const value = toBracketed(YAML.isPair(item) ? (item.value ?? item.key) : item);
    return YAML.isPair(item)
      ? { key: keyOf(item.key), start: item.key.range[0], end: value.end, value }
      : { ...value, value };
  });
  return { ...span, children };
}

/** Quotes what YAML 1.1 would take for something else, such as `no`, since many readers still follow it. */
function render(value: unknown, style: Style, column: number): string {
  const options = {
    ...style,
    lineWidth: 0,
    blockQuote: false,
    aliasDuplicateObjects: false,
    compat: 'yaml-1.1',
  } as const;
  return YAML.stringify(value, { ...options, doubleQuotedAsJSON: true })
    .replace(/\n$/, '')
    .replace(/\n(?=.)/g, `\n${' '.repeat(column)}`);
}

function renderMember({ key, after }: Member, style: Style, column: number): string {
  return render(key === undefined ? [after] : { [key]: after }, style, column);
}

function editItem(edits: Edits, item: Item, change: Member, style: Style, column: number): void {
  const { value } = item;
  if (
    sameJson(change.before, change.after) ||
    (isBlock(value) && editBlock(edits, value, change, style))
  )
    return;
  if (value && YAML.isCollection(value) && value.flow && value.items.length > 0) {
    const flow = {
      unit: ' '.repeat(style.indent),
      space: ' ',
      filler: /(\s|#[^\r\n]*)*/y,
      restOfLine: /[ \t]*(#[^\r\n]*)?(?=[\r\n])/y,
    };
    editBracketed(edits, toBracketed(value), change, flow, false);
    return;
  }
  const rendered = renderMember(
    { key: item.key === undefined ? undefined : 'k', after: change.after },
    style,
    column,
  );
  const text = rendered.slice(item.key === undefined ? 1 : 2);
  const quoted =
    YAML.isScalar(value) && value.type?.startsWith('QUOTE') && typeof change.after === 'string';
  if (quoted) {
    const single = value.type === 'QUOTE_SINGLE' && /^[ -&(-~]*$/.test(String(change.after));
    edits.replace(
      value.range[0],
      item.end,
      single ? `'${change.after}'` : JSON.stringify(change.after),
    );
  } else if (text.startsWith('\n')) {
    // A comment after the old value stays on the key's line.
    edits.replace(item.lead, item.end, '');
    edits.insert(edits.lineEnd(item.end), text);
  } else {
    edits.replace(item.lead, item.end, text);
  }
}

/** False when the block has to be written anew. */
function editBlock(edits: Edits, block: Block, change: Member, style: Style): boolean {
  const items = itemsOf(edits.text, block);
  const members = isFilled(change.after)
    ? align(
        change.before,
        change.after,
        items.map((item) => item.key),
      )
    : undefined;
  const [first] = items;
  if (!members || !first) return false;
  const column = first.start - edits.lineStart(first.start);
  const newLine = `\n${' '.repeat(column)}`;
  const firstKept = members.findIndex((member) => member.from !== undefined);
  const leading = members
    .slice(0, firstKept < 0 ? undefined : firstKept)
    .map((member) => renderMember(member, style, column));
  const keptFrom = members[firstKept]?.from;
  if (keptFrom === undefined) {
    edits.replace(first.start, edits.lineEnd(items.at(-1)?.end ?? 0), leading.join(newLine));
    return true;
  }
  // The first item may share its line with a dash, so what follows it moves up instead of its line going away.
  edits.insert(first.start, leading.map((text) => text + newLine).join(''));
  if (keptFrom > 0) edits.replace(first.start, edits.skip(/\s*/y, edits.lineEnd(first.end)), '');
  let at = 0;
  for (const member of members.slice(firstKept)) {
    const item = member.from === undefined ? undefined : items[member.from];
    if (item) editItem(edits, item, member, style, column);
    else edits.insert(at, newLine + renderMember(member, style, column));
    if (item) at = edits.lineEnd(item.end);
  }
  const kept = new Set(members.map((member) => member.from));
  items.forEach((item, i) => {
    if (i === 0 || kept.has(i)) return;
    if (i < keptFrom) edits.replace(item.start, edits.skip(/\s*/y, edits.lineEnd(item.end)), '');
    else edits.removeLines(item);
  });
  return true;
}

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

export const yamlFormat: Format = {
  parse(text, name, limits) {
    const document = read(text);
    const [error] = document.errors;
    const tooDeep = (): Error => overLimit(`The nesting of ${name}`, 'configDepth', limits);
    if (error?.code === 'RESOURCE_EXHAUSTION') throw tooDeep();
    if (error?.code === 'MULTIPLE_DOCS')
      throw syntaxError(name, text, error.pos[0], 'a second document starts here');
    // Some of the library's messages go on to quote the text.
    if (error)
      throw syntaxError(name, text, error.pos[0], error.message.replace(/(: |\n| ").*/s, ''));
    let value: unknown;
    try {
      value = document.toJS({ maxAliasCount: 10_000 }) ?? undefined;
    } catch (cause) {
      let offset = 0;
      YAML.visit(document, {
        Alias(_, alias) {
          offset = alias.range?.[0] ?? 0;
          return alias.resolve(document) ? undefined : YAML.visit.BREAK;
        },
      });
      throw syntaxError(name, text, offset, messageOf(cause).replace(/: .*/s, ''));
    }
    if (deeperThan(value, limits.configDepth)) throw tooDeep();
    // Aliases give one object several places, and tags give dates and sets. Everything else expects plain JSON.
    return value === undefined ? undefined : JSON.parse(JSON.stringify(value));
  },

  edit(text, before, after) {
    const edits = new Edits(text);
    const document = read(text);
    const style = styleOf(edits, document);
    const root = document.contents;
    if (root && YAML.isCollection(root) && root.flow && root.items.length > 0) {
      editItem(
        edits,
        { start: 0, lead: 0, end: root.range[1], value: root },
        { before, after },
        style,
        0,
      );
    } else if (!isBlock(root) || !editBlock(edits, root, { before, after }, style)) {
      const written = root && root.range[1] > root.range[0];
      const start = written ? root.range[0] : text.trimEnd().length;
      const rendered = render(after, style, 0);
      if (written) edits.replace(start, endOf(text, root), rendered);
      else edits.replace(start, text.length, `${start > 0 ? '\n' : ''}${rendered}\n`);
    }
    return edits.result();
  },
};
