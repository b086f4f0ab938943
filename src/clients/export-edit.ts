// Changes no more of a server's entry in a client's file than differs from ours.

import { hasReference } from '../system/environment.js';
import type { JsonObject } from '../system/json.js';
import { isObject, own, sameJson, valueAt } from '../system/json.js';
import { holdsSecret } from '../system/mask.js';
import { fromBridge } from './formats/bridge.js';
import type { Client, Losses, Portable } from './formats/client.js';
import { mapOf, objectAt } from './formats/common.js';
import { LONGEST_TIMEOUT_MS } from './import-entry.js';
import { sameConnection, sameRules } from './unchanged.js';

const SECRET_KEYS = [
  'env',
  'environment',
  'headers',
  'env_vars',
  'http_headers',
  'env_http_headers',
  'bearer_token_env_var',
];
const ADDRESS_KEYS = [
  'type',
  'transport',
  'transportType',
  'url',
  'httpUrl',
  'serverUrl',
  'command',
  'args',
  'cwd',
];

function copyKeys(keys: string[], from: JsonObject, to: JsonObject): void {
  for (const key of keys) {
    if (from[key] === undefined) delete to[key];
    else to[key] = from[key];
  }
}

/** Writes the server, and carries over the variables that the user gives it in the file. */
function write(client: Client, document: JsonObject, server: Portable, losses: Losses): void {
  const entry = (): unknown => valueAt(document, [client.container, server.name]);
  const old = own(entry(), 'env');
  const left: string[] = [];
  client.write(document, server, { ...losses, leaves: (variable) => left.push(variable) });
  for (const name of left) {
    const value = own(old, name);
    if (value !== undefined) objectAt(mapOf(entry()), 'env')[name] = value;
  }
}

/** Such as `MAX_TOKENS=6000`, which only sounds like a secret. */
const isTokenCount = (name: string, value: string): boolean =>
  /tokens$/i.test(name) && /^\d*$/.test(value);

/** The names of the headers and variables whose secret stands in the file as text. */
function literalSecrets(inFile: Portable, ours: Portable): string[] {
  const references = { ...ours.env, ...ours.headers };
  return Object.entries({ ...inFile.env, ...inFile.headers })
    .filter(([name, value]) => !isTokenCount(name, value))
    .filter(
      ([name, value]) =>
        !hasReference(value) && hasReference(references[name] ?? '') && holdsSecret(name, value),
    )
    .map(([name]) => name);
}

/** Puts references in the place of the entry's secrets, and touches nothing else. */
function replaceSecrets(
  client: Client,
  entry: JsonObject,
  server: Portable,
  names: string[],
): boolean {
  const scratch = { [client.container]: { [server.name]: structuredClone(entry) } };
  const ignore = (): void => {};
  write(client, scratch, server, { note: ignore, widens: ignore, skip: ignore, leaves: ignore });
  const written = mapOf(valueAt(scratch, [client.container, server.name]));
  // A bridge, or an older nested form, keeps its secrets somewhere else.
  const isNested = isObject(entry.transport) || isObject(entry.command);
  if (
    isNested ||
    Boolean(written.command) !== Boolean(entry.command) ||
    Boolean(entry.command) !== Boolean(server.command)
  )
    return false;
  for (const key of SECRET_KEYS) {
    const [before, after] = [entry[key], written[key]];
    if (!isObject(before) || !isObject(after)) continue;
    for (const name of Object.keys(before)) {
      if (!names.includes(name) && name in after) after[name] = before[name];
    }
  }
  if (SECRET_KEYS.every((key) => sameJson(entry[key], written[key]))) return false;
  copyKeys(SECRET_KEYS, written, entry);
  return true;
}

/**
 * Puts `server` into the document. `found` is what the file has for it now, and `mark` is from
 * `markOfRules`. Returns false if the file needed no change.
 */
export function editServer(
  client: Client,
  document: JsonObject,
  { server, found, mark }: { server: Portable; found?: Portable; mark?: unknown },
  losses: Losses,
): boolean {
  if (!found) {
    write(client, document, server, losses);
    return true;
  }
  const inFile = fromBridge(found);
  const named = { ...server, name: found.name };
  const { allow: _allow, deny: _deny, ask: _ask, ...unruled } = named;
  const entry = valueAt(document, [client.container, found.name]);
  const timeout = server.connectionTimeoutMs;
  const hasTimeout =
    !timeout ||
    !client.holds?.connectionTimeout ||
    timeout === Math.min(Math.ceil(inFile.connectionTimeoutMs ?? 0), LONGEST_TIMEOUT_MS);
  const hasRules = sameRules(inFile, server, mark);
  const hasConnection = sameConnection(inFile, server);
  // A bridge, like an n8n node, holds its rules among the fields of its connection.
  const isSeparable = inFile === found && isObject(entry);
  const isUnchanged = hasConnection && hasRules && hasTimeout;

  if (!isUnchanged) {
    const old = structuredClone(mapOf(entry));
    write(client, document, hasRules && isSeparable ? unruled : named, losses);
    const keepsKind = isSeparable && Boolean(old.command) === Boolean(entry.command);
    if (hasConnection && keepsKind) copyKeys([...ADDRESS_KEYS, ...SECRET_KEYS], old, entry);
    else return true;
  }
  const secrets = literalSecrets(inFile, server);
  if (secrets.length === 0) return !isUnchanged;
  const replaced = isObject(entry) && replaceSecrets(client, entry, unruled, secrets);
  const outcome = replaced ? 'A reference replaces' : 'The file still holds';
  losses.note(`${outcome} the secret in ${secrets.join(', ')}.`);
  return replaced || !isUnchanged;
}
