import { type Node, type ParseError, parseTree, printParseErrorCode, visit } from 'jsonc-parser';
import { deeperThan, parseJsonOr } from '../../system/json.js';
import { type Limits, overLimit } from '../../system/limits.js';
import { type Bracketed, editBracketed } from './brackets.js';
import { Edits, type Format, syntaxError } from './text.js';

const TOLERANT = { allowTrailingComma: true, allowEmptyContent: true };

function toValue(node: Node | undefined): unknown {
  if (node?.type === 'array') return node.children?.map(toValue);
  if (node?.type !== 'object') return node?.value;
  return Object.fromEntries(
    (node.children ?? []).map(({ children }) => [children?.[0]?.value, toValue(children?.[1])]),
  );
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
  if (/\s/.test(character) && !/[ \t\r\n]/.test(character))
    return 'this is a special space; use a plain one';
  const code = printParseErrorCode(error);
  if (code === 'InvalidEscapeCharacter') return 'a backslash in a string must be doubled';
  return code.replace(/(?<=[a-z])(?=[A-Z])/g, ' ').toLowerCase();
}

function parseTolerantly(text: string, name: string, limits: Limits): unknown {
  // The parser recurses, so depth is checked as it goes.
  let depth = 0;
  const enter = (): void => {
    if (++depth > limits.configDepth)
      throw overLimit(`The nesting of ${name}`, 'configDepth', limits);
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
  return toValue(tree);
}

/** JSON, with comments and trailing commas allowed. */
export const jsonFormat: Format = {
  parse(text, name, limits) {
    const value = parseJsonOr(text) ?? parseTolerantly(text, name, limits);
    if (deeperThan(value, limits.configDepth))
      throw overLimit(`The nesting of ${name}`, 'configDepth', limits);
    return value;
  },

  edit(text, before, after) {
    const edits = new Edits(text);
    const tree = parseTree(text, [], TOLERANT);
    if (tree?.type !== 'object') {
      const start = tree?.offset ?? text.trimEnd().length;
      edits.replace(
        start,
        text.length,
        `${start > 0 && !tree ? '\n' : ''}${JSON.stringify(after, null, 2)}\n`,
      );
      return edits.result();
    }
    const first = tree.children?.[0];
    const oneLine =
      first !== undefined && !/[\r\n]/.test(text.slice(tree.offset, tree.offset + tree.length));
    const indented = first && edits.startsLine(first.offset) && edits.indentAt(first.offset);
    const style = {
      unit: oneLine ? '' : indented || '  ',
      space: oneLine && !/": /.test(text) ? '' : ' ',
      filler: /(\s|\/\/[^\r\n]*|\/\*[\s\S]*?\*\/)*/y,
      restOfLine: /([ \t]|\/\*((?!\*\/).)*\*\/)*(\/\/[^\r\n]*)?(?=[\r\n])/y,
    };
    editBracketed(edits, toBracketed(tree), { before, after }, style, !oneLine);
    return edits.result();
  },
};
