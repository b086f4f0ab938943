// The keys of an entry that its client's reader does not take.
import type { JsonObject } from '../../system/json.js';
import { quote } from '../../system/text.js';
import type { Portable } from './client.js';

const OAUTH = 'Its OAuth settings were left out. `patchbay credentials login` takes a client id.';
const CALL_TIMEOUT =
  'Its timeout is for calls, which an entry does not hold. connectAgent takes callTimeoutMs.';

/** The note for each known key that an import cannot carry over. */
const LEFT_BEHIND = new Map([
  ['envFile', 'Its envFile was not read. Put those variables in an environment credential.'],
  ['headersHelper', 'Its headersHelper is a command, and was left out.'],
  ['http_headers_helper', 'Its http_headers_helper is a command, and was left out.'],
  ['scopes', 'Its scopes were left out. Give them to `patchbay credentials login`.'],
  ['oauth', OAUTH],
  ['auth', OAUTH],
  ['timeout', CALL_TIMEOUT],
  ['tool_timeout_sec', CALL_TIMEOUT],
]);
const OF_ALL = ['type', 'disabled', 'enabled', 'description'];
const OF_REMOTE = ['url', 'headers'];
const OF_COMMAND = ['command', 'args', 'env', 'cwd'];
const ALLOW_LISTS = ['includeTools', 'enabled_tools', 'enabledTools', 'allowedTools', 'tools'];
const DENY_LISTS = ['excludeTools', 'disabled_tools', 'disabledTools'];

export function unknownKeysNote(keys: string[]): string[] {
  return keys.length > 0
    ? [`Not understood, and left out: ${keys.map((key) => quote(key)).join(', ')}.`]
    : [];
}

const isNames = (value: unknown): value is string[] =>
  Array.isArray(value) && value.every((each) => typeof each === 'string');

/**
 * Reports each key that was not read. Entries get pasted from one client to the next, so a filter
 * in another client's spelling counts too.
 */
export function withOtherKeys(server: Portable, entry: JsonObject, ownKeys: string[]): Portable {
  const taken = [...OF_ALL, ...(server.url ? OF_REMOTE : OF_COMMAND), ...ownKeys];
  const result = { ...server };
  const notes = new Set(server.notes);
  const unknown: string[] = [];
  for (const [key, value] of Object.entries(entry)) {
    if (taken.includes(key)) continue;
    const note = LEFT_BEHIND.get(key);
    const isFilter = isNames(value) && value.length > 0 && !(key === 'tools' && value[0] === '*');
    if (note) {
      if (value) notes.add(note);
    } else if (isFilter && DENY_LISTS.includes(key)) {
      result.deny = [...(result.deny ?? []), ...value];
    } else if (isFilter && ALLOW_LISTS.includes(key) && !result.allow) {
      result.allow = value;
    } else {
      unknown.push(key);
    }
  }
  if (result.allow !== server.allow || result.deny !== server.deny) {
    result.unenforced = true;
    notes.add("Its filter is in another client's spelling, and was taken all the same.");
  }
  return { ...result, notes: [...notes, ...unknownKeysNote(unknown)] };
}
