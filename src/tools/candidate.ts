import type { ServerEntry } from '../config/entry.js';
import { connectionKey } from '../config/identity.js';
import type { AgentConfig } from '../config/schema.js';
import { indexOfServer, requireEntry, serversOf, validEntries } from '../config/servers.js';
import { invalidInput } from '../system/errors.js';
import { compact, type JsonObject } from '../system/json.js';
import { holdsMask } from '../system/mask.js';

/**
 * The entry to connect to, from a search result, a config entry or a model's own attempt at one.
 */
export function toCandidate(input: JsonObject): JsonObject {
  const { name, url, bundle, command, args, env, cwd, credential, connectionTimeoutMs } = input;
  const transport =
    input.transport ?? (url ? 'streamableHttp' : bundle ? 'bundle' : command ? 'stdio' : undefined);
  // Without a credential there is nothing to send, and the server's answer says whether one is
  // needed.
  const authentication = credential ? input.authentication : undefined;
  const fields =
    transport === 'bundle'
      ? { bundle }
      : transport === 'stdio'
        ? { command, args, env, cwd, expand: input.expand }
        : { url, authentication, headers: input.headers };
  if (holdsMask(fields)) {
    throw invalidInput(
      'The entry holds a masked value.',
      'To verify a configured server, give only its name.',
    );
  }
  return compact({ name, transport, ...fields, credential, connectionTimeoutMs });
}

export function isByName({ url, bundle, command }: JsonObject): boolean {
  return !url && !bundle && !command;
}

/** The entry that a verification's input means, and the configured one that it stands for. */
export function entryToVerify(
  config: AgentConfig,
  input: JsonObject,
): { entry: ServerEntry; configured?: ServerEntry } {
  if (!isByName(input)) {
    const entry = requireEntry(toCandidate(input));
    const isSame = (other: ServerEntry): boolean => connectionKey(other) === connectionKey(entry);
    const same = validEntries(config).filter(isSame);
    return { entry, configured: same.find(({ name }) => name === entry.name) ?? same[0] };
  }
  const { name, credential, connectionTimeoutMs } = input;
  const written = serversOf(config)[indexOfServer(config, String(name))] as JsonObject;
  // The `authentication` of the old credential may not fit the one that is being tried.
  const tried = credential ? { credential, authentication: undefined } : {};
  const entry = requireEntry(
    compact({ ...written, ...tried, ...compact({ connectionTimeoutMs }) }),
  );
  return { entry, configured: entry };
}
