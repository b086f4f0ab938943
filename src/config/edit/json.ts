import { readNumber, stringifyExact, wrapNumbers } from '../../system/exact-json.js';
import {
  type Node,
  type ParseError,
  parseTree,
  printParseErrorCode,
  visit,
} from '../../system/inlined/jsonc.js';
import { deeperThan, parseJsonOr } from '../../system/json.js';
import { type Limits, overLimit } from '../../system/limits.js';
import { type Bracketed, type BracketStyle, editBracketed } from './brackets.js';
import { Edits, type Format, syntaxError } from './text.js';

const TOLERANT = { allowTrailingComma: true, allowEmptyContent: true };

function toValue(node: Node | undefined, text: string): unknown {
  if (node?.type === 'number')
    return readNumber(text.slice(node.offset, node.offset + node.length));
  if (node?.type === 'array') return node.children?.map((child) => toValue(child, text));
  if (node?.type !== 'object') return node?.value;
  const entries = (node.children ?? []).map((property) => {
    const [key, value] = property.children ?? [];
    return [key?.value, toValue(value, text)];
  });
  return Object.fromEntries(entries);
}

function toBracketed(node: Node): Bracketed {
  const span = ({ offset, length }: Node): Bracketed => ({ start: offset, end: offset + length });
  const children = node.children?.map((child) => {
    const [key, value] = child.type === 'property' ? (child.children ?? []) : [undefined, child];
    return { ...span(child), key: key?.value, value: toBracketed(value as Node) };
  });
  return { ...span(node), children };
}

function describe({ error, offset }: ParseError, text: string): string {
  const character = text[offset] ?? '';
  if (/[“”‘’']/.test(character)) return 'JSON needs straight double quotes';
  if (/\s/.test(character) && !/[ \t\r\n]/.test(character)) {
    return 'this is a special space; use a plain one';
  }
  const code = printParseErrorCode(error);
  if (code === 'InvalidEscapeCharacter') return 'a backslash in a string must be doubled';
  // `CommaExpected` becomes "comma expected".
  return code.replace(/(?<=[a-z])(?=[A-Z])/g, ' ').toLowerCase();
}

function parseTolerantly(text: string, name: string, limits: Limits): unknown {
  // The parser recurses, so depth is checked as it goes.
  let depth = 0;
  const enter = (): void => {
    if (++depth > limits.configDepth) {
      throw overLimit(`The nesting of ${name}`, 'configDepth', limits);
    }
  };
  const leave = (): number => depth--;
  visit(
    text,
    { onObjectBegin: enter, onArrayBegin: enter, onObjectEnd: leave, onArrayEnd: leave },
    TOLERANT,
  );
  const errors: ParseError[] = [];
  const tree = parseTree(text, errors, TOLERANT);
  if (errors[0]) throw syntaxError(name, text, errors[0].offset, describe(errors[0], text));
  return toValue(tree, text);
}

/** The indentation and spacing that the file already has, for new text to follow. */
function styleOf(edits: Edits, first: Node | undefined, isOneLine: boolean): BracketStyle {
  const indent = first && edits.startsLine(first.offset) ? edits.indentAt(first.offset) : '';
  const isMinified = isOneLine && !/": /.test(edits.text);
  return {
    unit: isOneLine ? '' : indent || '  ',
    space: isMinified ? '' : ' ',
    filler: /(\s|\/\/[^\r\n]*|\/\*[\s\S]*?\*\/)*/y,
    restOfLine: /([ \t]|\/\*((?!\*\/).)*\*\/)*(\/\/[^\r\n]*)?(?=[\r\n])/y,
  };
}

/** How deep strict JSON nests. For a wide object, this is far faster than walking its value. */
function depthOf(text: string): number {
  let depth = 0;
  let deepest = 0;
  let inString = false;
  for (let at = 0; at < text.length; at++) {
    const character = text[at];
    if (character === '\\') at++;
    else if (character === '"') inString = !inString;
    else if (inString) continue;
    else if (character === '{' || character === '[') deepest = Math.max(deepest, ++depth);
    else if (character === '}' || character === ']') depth--;
  }
  return deepest;
}

/** The value of strict JSON within the limits; `undefined` for any other text. */
export function parseStrictJson(text: string, limits: Limits): unknown {
  return depthOf(text) > limits.configDepth ? undefined : parseJsonOr(wrapNumbers(text));
}

/** JSON, with comments and trailing commas allowed. */
export const jsonFormat: Format = {
  parse(text, name, limits) {
    const value = parseJsonOr(wrapNumbers(text)) ?? parseTolerantly(text, name, limits);
    if (deeperThan(value, limits.configDepth)) {
      throw overLimit(`The nesting of ${name}`, 'configDepth', limits);
    }
    return value;
  },

  edit(text, before, after) {
    const edits = new Edits(text);
    const tree = parseTree(text, [], TOLERANT);
    if (tree?.type !== 'object') {
      // There is no object to edit, so one is written, after any comments that the file has.
      const start = tree?.offset ?? text.trimEnd().length;
      const lineBreak = start > 0 && !tree ? '\n' : '';
      edits.replace(start, text.length, `${lineBreak}${stringifyExact(after, 2)}\n`);
      return edits.result();
    }
    const first = tree.children?.[0];
    const written = text.slice(tree.offset, tree.offset + tree.length);
    const isOneLine = first !== undefined && !/[\r\n]/.test(written);
    const style = styleOf(edits, first, isOneLine);
    editBracketed(edits, toBracketed(tree), { before, after }, style, !isOneLine);

    return edits.result();
  },
};
