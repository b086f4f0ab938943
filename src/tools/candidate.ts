import { holdsMask } from '../config/mask.js';
import { invalidInput } from '../system/errors.js';
import { compact, type JsonObject } from '../system/json.js';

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
        ? { command, args, env, cwd }
        : { url, authentication };
  if (holdsMask(fields)) {
    throw invalidInput(
      'The entry holds a masked value.',
      'To verify a configured server, give only its name.',
    );
  }
  return compact({ name, transport, ...fields, credential, connectionTimeoutMs });
}
