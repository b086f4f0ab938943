// Which variables an entry takes, so that each person can be asked for them by name.

import { distance } from 'fastest-levenshtein';
import { ENVIRONMENT } from '../config/credential-kinds.js';
import type { ServerEntry } from '../config/entry.js';
import { isRemote } from '../config/entry.js';
import { variablesInUrl } from '../config/url-template.js';
import { inFolder } from '../config/workspace.js';
import type { Caller } from '../context/context.js';
import type { Binding } from '../context/credential.js';
import { ignore } from '../system/async.js';
import { pickEnvironment, replaceReferences } from '../system/environment.js';
import { invalidInput } from '../system/errors.js';
import { isObject, type JsonObject, own } from '../system/json.js';
import { looksSecret } from '../system/secret-shapes.js';
import { parseSecret } from './secret.js';

const NAME = /^[A-Za-z_]\w{0,99}$/;
/** A key may end in `=`, and a connection string may start with `Host=`. Neither is a line. */
const NAMED_VALUE = /^[ \t]*(export +)?([A-Z][A-Z\d]*|[A-Za-z\d]*_\w*)=[^=\s]/m;

/** The names in `metadata.variables`, which `init` and `add` write. The file may be anyone's. */
export function declaredVariables({ metadata }: ServerEntry): string[] {
  const names: unknown[] = Array.isArray(metadata?.variables) ? metadata.variables : [];
  return names.filter((name): name is string => typeof name === 'string' && NAME.test(name));
}

function referencesOf(entry: ServerEntry): { name: string; hasDefault: boolean }[] {
  if (entry.transport !== 'stdio') return [];
  const found: { name: string; hasDefault: boolean }[] = [];
  for (const text of [...Object.values(entry.env ?? {}), ...((entry.expand && entry.args) || [])]) {
    replaceReferences(text, (whole, name, fallback) => {
      found.push({ name, hasDefault: fallback !== undefined });
      return whole;
    });
  }
  return found;
}

/** Those that a command refers to without a default, and that the environment does not give. */
export function unsetVariables(entry: ServerEntry): string[] {
  const unset = referencesOf(inFolder(entry))
    .filter(({ name, hasDefault }) => !hasDefault && !(name in pickEnvironment([name])))
    .map(({ name }) => name);
  return [...new Set(unset)];
}

/** Those that the entry's credential must hold. */
export function neededVariables(entry: ServerEntry): string[] {
  if (isRemote(entry)) return variablesInUrl(entry.url);
  return [...new Set([...declaredVariables(entry), ...unsetVariables(entry).filter(looksSecret)])];
}

export function variablesIn(secret: JsonObject | undefined): string[] {
  return isObject(secret?.variables) ? Object.keys(secret.variables) : [];
}

export function lackingVariables(entry: ServerEntry, secret?: JsonObject): string[] {
  return neededVariables(entry).filter((name) => !own(secret?.variables, name));
}

/** What to ask a person for, who has `held` already. Empty when nothing tells. */
export function variablesToAskFor(entry: ServerEntry, held?: JsonObject): string[] {
  const secretLooking = referencesOf(entry).flatMap(({ name }) => (looksSecret(name) ? name : []));
  const choices = [lackingVariables(entry, held), neededVariables(entry), secretLooking];
  return [...new Set(choices.find((names) => names.length > 0) ?? variablesIn(held))];
}

/** Where there is one name, its value alone will do. */
export function parseVariables(given: unknown, names: readonly string[]): JsonObject {
  const [name, ...others] = names;
  const isBare =
    typeof given === 'string' &&
    name !== undefined &&
    others.length === 0 &&
    !given.includes(`${name}=`) &&
    !NAMED_VALUE.test(given) &&
    !given.trimStart().startsWith('{');
  return parseSecret(ENVIRONMENT, isBare ? { variables: { [name]: given } } : given);
}

/** Repeats no name that was given, since that may be the start of a secret. */
export function assertKnownVariables(entry: ServerEntry, secret: JsonObject): void {
  const declared = isRemote(entry) ? variablesInUrl(entry.url) : declaredVariables(entry);
  if (declared.length === 0) return;
  const known = new Set([...declared, ...referencesOf(entry).map(({ name }) => name)]);
  if (variablesIn(secret).every((name) => known.has(name))) return;
  throw invalidInput(
    `The server takes only ${[...known].join(', ')}, and another name was given.`,
    'Give one NAME=value a line.',
  );
}

/** The secrets that the tools of these bundles read. */
async function readByBundles(context: Caller, bindings: readonly Binding[]): Promise<string[]> {
  const names: string[] = [];
  for (const { bundle } of bindings.filter((each) => 'bundle' in each)) {
    const runtime = context.bundles.runtime(bundle, { ...context, trust: { usesHost: false } }, {});
    const { tools = [] } = (await context.bundles.get(bundle).catch(ignore)) ?? {};
    names.push(...tools.flatMap((tool) => tool.missingSecrets?.(runtime) ?? []));
  }
  return names;
}

/**
 * A mistyped name would be stored beside the right one, whose old value would stay in use. The
 * message repeats no name that was given, since that may be the start of a secret.
 */
export async function assertMeantNames(
  context: Caller,
  secret: JsonObject,
  expected: readonly string[],
  bindings: readonly Binding[],
): Promise<void> {
  const given = variablesIn(secret);
  const lacking = expected.filter((name) => !given.includes(name));
  const read = await readByBundles(context, bindings);
  const unknown = given.filter((name) => !expected.includes(name) && !read.includes(name));
  const isSlip = (name: string): boolean =>
    read.length > 0 ||
    lacking.some(
      (meant) => distance(name.toUpperCase(), meant.toUpperCase()) <= Math.min(2, meant.length / 3),
    );
  if (lacking.length === 0 || !unknown.some(isSlip)) return;
  throw invalidInput(
    `A name was given that is none of ${[...new Set([...expected, ...read])].join(', ')}, so nothing was stored.`,
    'Check its spelling, and give one NAME=value a line.',
  );
}
