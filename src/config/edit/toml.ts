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

// Long integers and dates are only ever compared, never written, so text will do for them.
const read = (text: string): JsonObject =>
  JSON.parse(
    JSON.stringify(parse(text, { integersAsBigInt: 'asNeeded' }), (_, value) =>
      typeof value === 'bigint' ? String(value) : value,
    ),
  );

function tryRead(text: string): JsonObject | undefined {
  try {
    return read(text);
  } catch {
    return undefined;
  }
}

function keysOf(dotted: string): string[] {
  const keys: string[] = [];
  for (let node: unknown = tryRead(`${dotted} = 0`); isObject(node); node = Object.values(node)[0])
    keys.push(...Object.keys(node));
  return keys;
}

/** A value may span lines, so a statement is as many lines as it takes to parse. */
function statementsOf(text: string): Statement[] {
  const statements: Statement[] = [];
  let table: string[] = [];
  let pending = '';
  for (const line of text.split(/(?<=\n)/)) {
    pending += line;
    if (!tryRead(pending)) continue;
    const header = /^\s*\[\[?((?:"[^"]*"|'[^']*'|[^\]])+)\]/.exec(pending)?.[1];
    const key = /^\s*((?:"(?:\\.|[^"])*"|'[^']*'|[^=#"'])+)=/.exec(pending)?.[1];
    if (header) table = keysOf(header);
    statements.push({
      text: pending,
      header: Boolean(header),
      path: header ? table : key ? [...table, ...keysOf(key)] : undefined,
    });
    pending = '';
  }
  return statements;
}

const showKey = (key: string): string => (/^[\w-]+$/.test(key) ? key : inline(key));

function inline(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(inline).join(', ')}]`;
  if (!isObject(value)) return stringify({ v: value }).trim().slice('v = '.length);
  return `{ ${Object.entries(value)
    .map(([key, member]) => `${showKey(key)} = ${inline(member)}`)
    .join(', ')} }`;
}

/** Rewrites the lines of changed values, and adds new keys to their tables. All other lines stay as they are. */
function edit(text: string, before: JsonObject, after: JsonObject): string {
  const eol = text.includes('\r\n') ? '\r\n' : '\n';
  const statements = statementsOf(text === '' || text.endsWith('\n') ? text : text + eol);
  const isBelow = (path: string[] | undefined, table: string[]): boolean =>
    path !== undefined && table.every((key, i) => path[i] === key);
  const changed = (path: string[]): boolean =>
    !sameJson(valueAt(before, path), valueAt(after, path));
  const lines = statements.map(({ text: line, path, header }) => {
    if (!path || !changed(path)) return line;
    const value = valueAt(after, path);
    if (value === undefined || !isObject(header ? value : valueAt(after, path.slice(0, -1))))
      return '';
    return header
      ? line
      : line.replace(
          /^(\s*(?:"(?:\\.|[^"])*"|'[^']*'|[^="'])+=\s*).*/s,
          (_, lead) => lead + inline(value) + eol,
        );
  });

  const assigned = new Set(
    statements.flatMap(({ path, header }) => (header ? [] : JSON.stringify(path))),
  );
  const isAssigned = (path: string[]): boolean => assigned.has(JSON.stringify(path));
  const appended: string[] = [];
  function addMissing(table: string[]): void {
    const wanted = valueAt(after, table);
    if (!isObject(wanted) || !changed(table) || isAssigned(table)) return;
    const staysTable = (key: string): boolean =>
      isObject(wanted[key]) && isObject(own(valueAt(before, table), key));
    const fresh = Object.keys(wanted).filter(
      (key) => changed([...table, key]) && !isAssigned([...table, key]) && !staysTable(key),
    );
    // The first two levels become tables with headers, as people write them.
    const isTable = (key: string): boolean => isObject(wanted[key]) && table.length < 2;
    const added = fresh
      .filter((key) => !isTable(key))
      .map((key) => `${showKey(key)} = ${inline(wanted[key])}${eol}`)
      .join('');
    const at = statements.findIndex(({ path, header }) => header && sameJson(path, table));
    const isEmpty = table.length > 0 && Object.keys(wanted).length === 0;
    if ((added || isEmpty) && at < 0)
      appended.push(`[${table.map(showKey).join('.')}]${eol}${added}`);
    else if (added) {
      const next = statements.findIndex(({ header }, i) => header && i > at);
      const last = statements.findLastIndex(
        ({ path }, i) => i >= at && (next < 0 || i < next) && isBelow(path, table),
      );
      lines[last] += added;
    }
    for (const key of Object.keys(wanted))
      if (isTable(key) || !fresh.includes(key)) addMissing([...table, key]);
  }
  addMissing([]);
  return [lines.join(''), ...appended].filter(Boolean).join(eol);
}

export const tomlFormat: Format = {
  parse(text, name) {
    try {
      return read(text);
    } catch (error) {
      // After its first line, the library's message quotes the text.
      const cause =
        error instanceof TomlError
          ? ` at line ${error.line}, column ${error.column}: ${error.message.split('\n')[0]?.replace(/^.*?: /, '')}`
          : '';
      throw new PatchbayError('unreadable_file', `${name} does not parse as TOML${cause}.`, {
        hint: 'Mend that line. The file was left as it is.',
      });
    }
  },
  edit,
};
