// What most clients' formats share.
import { hasReference, replaceReferences } from '../../system/environment.js';
import { compact, isObject, type JsonObject, mapValues, own } from '../../system/json.js';
import type { Losses, Portable } from './client.js';

/** Translates the variables in one text. */
export type Variables = (text: string) => string;

export const asIs: Variables = (text) => text;
export const fromEnvColon: Variables = (text) => text.replace(/\$\{env:([A-Za-z_]\w*)\}/g, '${$1}');
export const toEnvColon: Variables = (text) =>
  replaceReferences(text, (_whole, name) => `\${env:${name}}`);

export const textOf = (value: unknown): string | undefined =>
  typeof value === 'string' && value ? value : undefined;
export const namesOf = (value: unknown): string[] | undefined =>
  Array.isArray(value) ? value.map(String) : undefined;
export const mapOf = (value: unknown): JsonObject => (isObject(value) ? value : {});
/** The list or map, or `undefined` if it is empty. */
export const filled = <T extends object>(value: T | undefined): T | undefined =>
  value && Object.keys(value).length > 0 ? value : undefined;

export function textsOf(
  value: unknown,
  variables: Variables = asIs,
): Record<string, string> | undefined {
  const set = Object.entries(mapOf(value)).filter(([, each]) => each !== null);
  return filled(Object.fromEntries(set.map(([name, each]) => [name, variables(String(each))])));
}

/** Each entry of a map of servers, as `read` makes it. */
export function readEach(
  servers: unknown,
  read: (entry: JsonObject, name: string) => Omit<Portable, 'name'>,
): Portable[] {
  return Object.entries(mapOf(servers)).map(([name, entry]) =>
    isObject(entry)
      ? compact({ name, ...read(entry, name) })
      : { name, skip: 'It is not an object.' },
  );
}

const TYPES: Record<string, Portable['transport']> = {
  http: 'streamableHttp',
  streamablehttp: 'streamableHttp',
  sse: 'sse',
};
/** The note for each field that an import cannot carry over. */
const LEFT_BEHIND = {
  envFile: 'Its envFile was not read. Put those variables in an environment credential.',
  headersHelper: 'Its headersHelper is a command, and was left out.',
  oauth: 'Its OAuth settings were left out. `patchbay credentials login` takes a client id.',
  auth: 'Its OAuth settings were left out. `patchbay credentials login` takes a client id.',
  timeout:
    'Its timeout is for calls, which an entry does not hold. connectAgent takes callTimeoutMs.',
  tool_timeout_sec:
    'Its timeout is for calls, which an entry does not hold. connectAgent takes callTimeoutMs.',
};

/** The fields that nearly all clients spell alike. */
export function readCommon(entry: JsonObject, variables: Variables = asIs): Omit<Portable, 'name'> {
  const text = (value: unknown): string | undefined => textOf(value) && variables(value as string);
  const type = textOf(entry.type)?.toLowerCase().replace(/[-_]/g, '');
  const notes = Object.entries(LEFT_BEHIND).flatMap(([key, note]) => (entry[key] ? [note] : []));
  const isDisabled = entry.disabled === true || entry.enabled === false;
  let skip = isDisabled ? 'It is disabled.' : undefined;
  const command = text(entry.command);
  const url = text(entry.url);
  // An entry with both a command and a URL is remote only if its type says so.
  const saysRemote = url && type && type !== 'stdio';
  if (command && !saysRemote) {
    const args = namesOf(entry.args)?.map(variables);
    if (entry.args != null && !args) skip ??= 'Its args are not a list.';
    return compact({
      command,
      args: filled(args),
      env: textsOf(entry.env, variables),
      cwd: text(entry.cwd),
      notes,
      skip,
    });
  }
  if (!url) skip ??= 'It has neither a command nor a URL.';
  if (type === 'ws') skip ??= 'WebSocket is not a transport that we speak.';
  return compact({
    url,
    transport: own(TYPES, type ?? '') as Portable['transport'],
    headers: textsOf(entry.headers, variables),
    notes,
    skip,
  });
}

export function commonFields(
  { url, headers, command, args, env, cwd }: Portable,
  variables: Variables = asIs,
): JsonObject {
  const map = (texts: Record<string, string> | undefined): JsonObject | undefined =>
    filled(texts && mapValues(texts, variables));
  return compact(
    url
      ? { url: variables(url), headers: map(headers) }
      : { command, args: args?.map(variables) ?? [], env: map(env), cwd },
  );
}

/** The `type` field, as Claude Code and VS Code spell it. */
export function typeOf({ url, transport }: Portable): 'stdio' | 'sse' | 'http' {
  if (!url) return 'stdio';
  return transport === 'sse' ? 'sse' : 'http';
}

/** The object at this path, which is created where it is missing. */
export function objectAt(document: JsonObject, ...path: string[]): JsonObject {
  let parent = document;
  for (const key of path) {
    if (!isObject(own(parent, key))) {
      // Assigning to a key named `__proto__` would change the prototype instead.
      Object.defineProperty(parent, key, {
        value: {},
        enumerable: true,
        writable: true,
        configurable: true,
      });
    }
    parent = parent[key] as JsonObject;
  }
  return parent;
}

const CONNECTION = ['type', 'url', 'headers', 'command', 'args', 'env', 'cwd'];

/**
 * Sets a server's fields. Connection fields and those in `alsoOurs` are deleted if they get no new
 * value; the user's other fields stay.
 */
export function putServer(
  document: JsonObject,
  container: string,
  name: string,
  fields: JsonObject,
  alsoOurs: string[] = [],
): JsonObject {
  const entry = objectAt(document, container, name);
  for (const key of [...CONNECTION, ...alsoOurs]) if (fields[key] === undefined) delete entry[key];
  return Object.assign(entry, compact(fields));
}

/** For a client whose file holds no tool rules. */
export function loseRules({ allow, deny, ask }: Portable, losses: Losses): void {
  if (allow || deny?.length) losses.widens('filter');
  if (ask?.length) losses.widens('approval');
}

/** For a client that expands no variables: a value that holds one is left out. */
export function withoutReferences(server: Portable, losses: Losses): Portable {
  const entries = Object.entries(server.env ?? {});
  const lost = entries.filter(([, value]) => hasReference(value)).map(([name]) => name);
  lost.forEach(losses.leaves);
  if (lost.length > 0) {
    losses.note(`This client expands no variables, so give it ${lost.join(', ')} in env yourself.`);
  }
  const kept = entries.filter(([, value]) => !hasReference(value));
  return { ...server, env: Object.fromEntries(kept) };
}

/** Whether any server in the map has one of these keys. */
export const anyServer = (servers: unknown, ...keys: string[]): boolean =>
  Object.values(mapOf(servers)).some((entry) => keys.some((key) => own(entry, key) !== undefined));
