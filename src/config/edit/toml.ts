import { parse, stringify, TomlError } from 'smol-toml';
import { PatchbayError } from '../../system/errors.js';
import { isObject, type JsonObject, own, sameJson, valueAt } from '../../system/json.js';
import type { Format } from './text.js';

/** A table's header, a `key = value`, or a comment or blank line. */
interface Statement {
  text: string;
  /** The table that a header opens, or the keys that lead to a value. */
  path?: string[];
  header?: boolean;
}

/** A key, bare or in quotes, up to its `=`. */
const KEY = /^((?:"(?:\\.|[^"\\])*"|'[^']*'|[^=#"'])+)=/;
/** The name in `[table]` or `[[table]]`. */
const HEADER = /^\s*\[\[?((?:"(?:\\.|[^"\\])*"|'[^']*'|[^\]"'])+)\]/;
/** A whole `key = value`, capturing all that comes before the value. */
const ASSIGNMENT = /^((?:"(?:\\.|[^"\\])*"|'[^']*'|[^="'])+=\s*).*/s;
/** What decides where a statement ends: the four kinds of string, comments, brackets and breaks. */
const TOKEN = new RegExp(
  [
    /"""[^"\\]*(?:(?:\\.|"(?!""))[^"\\]*)*"{3,5}/,
    /'{3}.*?'{3,5}/,
    /"[^"\\]*(?:\\.[^"\\]*)*"/,
    /'[^']*'/,
    /#[^\n]*/,
    /[[\]{}\n]/,
  ]
    .map(({ source }) => source)
    .join('|'),
  'gs',
);
/** New objects down to this depth become tables with headers, as people write them. */
const HEADER_DEPTH = 2;

/** Parses to plain JSON. Long integers and dates become text: they are compared, never written. */
function read(text: string): JsonObject {
  const parsed = parse(text, { integersAsBigInt: 'asNeeded' });
  const json = JSON.stringify(parsed, (_, value) =>
    typeof value === 'bigint' ? String(value) : value,
  );
  return JSON.parse(json);
}

function tryRead(text: string): JsonObject | undefined {
  try {
    return read(text);
  } catch {
    return undefined;
  }
}

/** Splits a dotted key such as `a."b.c"`. The parser does it, since it knows the quoting rules. */
function keysOf(dotted: string): string[] {
  const keys: string[] = [];
  let node: unknown = tryRead(`${dotted} = 0`);
  while (isObject(node)) {
    keys.push(...Object.keys(node));
    node = Object.values(node)[0];
  }
  return keys;
}

/** Splits valid TOML at each line break that is outside of strings and brackets. */
function* statementTexts(text: string): Generator<string> {
  let start = 0;
  let depth = 0;
  for (const { 0: token, index } of text.matchAll(TOKEN)) {
    if (token === '[' || token === '{') depth++;
    if (token === ']' || token === '}') depth--;
    if (token !== '\n' || depth > 0) continue;
    yield text.slice(start, index + 1);
    start = index + 1;
  }
}

function statementsOf(whole: string): Statement[] {
  const statements: Statement[] = [];
  let table: string[] = [];
  for (const text of statementTexts(whole)) {
    const header = HEADER.exec(text)?.[1];
    const key = KEY.exec(text)?.[1];
    let path: string[] | undefined;
    if (header) {
      table = keysOf(header);
      path = table;
    } else if (key) {
      path = [...table, ...keysOf(key)];
    }
    statements.push({ text, header: Boolean(header), path });
  }
  return statements;
}

const showKey = (key: string): string => (/^[\w-]+$/.test(key) ? key : inline(key));

function inline(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(inline).join(', ')}]`;
  if (!isObject(value)) return stringify({ v: value }).trim().slice('v = '.length);
  const members = Object.entries(value).map(([key, member]) => assignment(key, member));
  return `{ ${members.join(', ')} }`;
}

function assignment(key: string, value: unknown): string {
  return `${showKey(key)} = ${inline(value)}`;
}

/** The new text of a statement whose value has changed; empty when it has to go. */
function rewrite({ text, path = [], header }: Statement, after: JsonObject, eol: string): string {
  const value = valueAt(after, path);
  if (header) return isObject(value) ? text : '';
  const parent = valueAt(after, path.slice(0, -1));
  if (value === undefined || !isObject(parent)) return '';
  return text.replace(ASSIGNMENT, (_, lead) => lead + inline(value) + eol);
}

/** The position of the last statement, comments aside, in the table whose header is at `start`. */
function endOfTable(statements: Statement[], start: number): number {
  let last = start;
  for (let i = start + 1; i < statements.length && !statements[i]?.header; i++) {
    if (statements[i]?.path) last = i;
  }
  return last;
}

/** Joins the new lines. A table that is gone takes the blank line that set it apart with it. */
function closeGaps(statements: Statement[], lines: string[]): string {
  const kept: string[] = [];
  const endsBlank = (): boolean => !kept.at(-1)?.trim();
  let inGap = false;
  for (const [i, line] of lines.entries()) {
    if (line.trim()) inGap = false;
    else if (statements[i]?.header) inGap = true;
    if (line.trim() || (line && !(inGap && endsBlank()))) kept.push(line);
  }
  if (inGap && endsBlank()) kept.pop();
  return kept.join('');
}

/**
 * Rewrites the lines of changed values, and adds new keys to their tables. All other lines stay as
 * they are.
 */
function edit(text: string, before: JsonObject, after: JsonObject): string {
  const eol = text.includes('\r\n') ? '\r\n' : '\n';
  const statements = statementsOf(text === '' || text.endsWith('\n') ? text : text + eol);
  const changed = (path: string[]): boolean =>
    !sameJson(valueAt(before, path), valueAt(after, path));
  const lines = statements.map((statement) => {
    const isChanged = statement.path && changed(statement.path);
    return isChanged ? rewrite(statement, after, eol) : statement.text;
  });

  // A value that has a `key = value` of its own is now up to date, with all that is inside it.
  const assignments = statements.filter(({ header }) => !header);
  const assigned = new Set(assignments.map(({ path }) => JSON.stringify(path)));
  const needsAdding = (path: string[]): boolean =>
    changed(path) && !assigned.has(JSON.stringify(path));
  const newTables: string[] = [];
  const headers = new Map<string, number>();
  for (const [i, { path, header }] of statements.entries()) {
    if (header && !headers.has(JSON.stringify(path))) headers.set(JSON.stringify(path), i);
  }

  function addMissing(table: string[]): void {
    const wanted = valueAt(after, table);
    if (!isObject(wanted) || !needsAdding(table)) return;
    const isTable = (key: string): boolean => {
      const wasTable = isObject(own(valueAt(before, table), key));
      return isObject(wanted[key]) && (wasTable || table.length < HEADER_DEPTH);
    };
    const keys = Object.keys(wanted);
    const newKeys = keys.filter((key) => needsAdding([...table, key]) && !isTable(key));
    const added = newKeys.map((key) => assignment(key, wanted[key]) + eol).join('');

    const headerAt = headers.get(JSON.stringify(table));
    const isEmptyTable = table.length > 0 && keys.length === 0;
    if (headerAt !== undefined) {
      lines[endOfTable(statements, headerAt)] += added;
    } else if (added || isEmptyTable) {
      newTables.push(`[${table.map(showKey).join('.')}]${eol}${added}`);
    }
    for (const key of keys.filter(isTable)) addMissing([...table, key]);
  }

  addMissing([]);
  return [closeGaps(statements, lines), ...newTables].filter(Boolean).join(eol);
}

/**
 * The place and the cause. After its first line the library's message quotes the file, which may
 * hold a secret.
 */
function describe({ line, column, message }: TomlError): string {
  const cause = message.split('\n')[0]?.replace(/^.*?: /, '');
  return ` at line ${line}, column ${column}: ${cause}`;
}

export const tomlFormat: Format = {
  parse(text, name) {
    try {
      return read(text);
    } catch (error) {
      const cause = error instanceof TomlError ? describe(error) : '';
      throw new PatchbayError('unreadable_file', `${name} does not parse as TOML${cause}.`, {
        hint: 'Mend that line. The file was left as it is.',
      });
    }
  },
  edit,
};
