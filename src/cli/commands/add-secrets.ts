import { ENVIRONMENT } from '../../config/credential-kinds.js';
import type { RemoteEntry, ServerEntry } from '../../config/entry.js';
import { EACH_USER, isRemote } from '../../config/entry.js';
import { validEntries } from '../../config/servers.js';
import { splitKeys } from '../../config/url-keys.js';
import { bindingOf } from '../../credentials/binding.js';
import { addCredential, removeCredential } from '../../credentials/manage.js';
import { verifyConnection } from '../../mcp/verify/connection.js';
import { hasReference } from '../../system/environment.js';
import { codeOf } from '../../system/errors.js';
import { compact } from '../../system/json.js';
import { holdsSecret } from '../../system/mask.js';
import { cleanText } from '../../system/text.js';
import type { WriteFlags } from '../change.js';
import type { Cli } from '../cli.js';

const SHOWN_NAMES_CHARS = 200;

type Flags = WriteFlags & { login?: boolean; personal?: boolean };

/** An entry without its secrets, and the credential that is to hold them. */
interface Move {
  bare: ServerEntry;
  type: string;
  secret: object;
  names: string[];
}

function fromVariables({ project }: Cli<Flags>, entry: ServerEntry): Move | undefined {
  const variables = Object.entries((entry.transport === 'stdio' && entry.env) || {});
  const secret = variables.filter(
    ([name, value]) => holdsSecret(name, value) && !hasReference(value),
  );
  if (secret.length === 0) return undefined;
  const plain = variables.filter((variable) => !secret.includes(variable));
  const env = plain.length > 0 ? Object.fromEntries(plain) : undefined;
  const names = secret.map(([name]) => name);
  // A teammate's `setup` asks for them by these names.
  const metadata = project ? { ...entry.metadata, variables: names } : entry.metadata;
  return {
    bare: compact({ ...entry, env, metadata }) as ServerEntry,
    type: ENVIRONMENT,
    secret: { variables: Object.fromEntries(secret) },
    names,
  };
}

/** A long id in a URL looks like a key. Where the server wants a sign-in too, that is the credential. */
async function wantsSignIn({ context, flags }: Cli<Flags>, entry: RemoteEntry): Promise<boolean> {
  if (flags.login) return true;
  if (flags.verify === false) return false;
  return verifyConnection(context, entry, { remember: false }).then(
    () => false,
    (error) => codeOf(error) === 'auth_required',
  );
}

async function fromUrl(cli: Cli<Flags>, entry: RemoteEntry): Promise<Move | undefined> {
  const split = splitKeys(entry.url);
  if (!split) return undefined;
  const { url, ...credential } = split;
  const bare = { ...entry, url };
  // An allow list may name the URL with its key.
  const isDenied = (await cli.context.policy()).denial(bare, true);
  return isDenied || (await wantsSignIn(cli, entry)) ? undefined : { ...credential, bare };
}

async function moveFor(cli: Cli<Flags>, entry: ServerEntry): Promise<Move | undefined> {
  if (entry.credential) return undefined;
  return isRemote(entry) ? fromUrl(cli, entry) : fromVariables(cli, entry);
}

/**
 * Runs `write` with the secrets of the entry's variables or URL moved into a credential, which is
 * kept only if the entry was written. An entry has one credential, so one that has it already
 * stays as it is.
 */
export async function withSecretsMoved(
  cli: Cli<Flags>,
  entry: ServerEntry,
  write: (entry: ServerEntry) => Promise<void>,
): Promise<void> {
  const move = await moveFor(cli, entry);
  if (!move) {
    await write(entry);
    return;
  }
  const names = cleanText(move.names.join(', '), SHOWN_NAMES_CHARS);
  if (cli.flags.dryRun) {
    cli.note(`Without --dry-run, ${names} would go into a credential and not into the config.`);
    await write(entry);
    return;
  }

  const { bare, type, secret } = move;
  const { id } = await addCredential(
    cli.context,
    { type, name: entry.name, secret, personal: cli.flags.personal },
    bindingOf(bare),
  );
  try {
    await write({ ...bare, credential: id });
  } finally {
    const config = await cli.context.config.read();
    const written = validEntries(config ?? {}).some(
      ({ name, credential }) =>
        credential === id || (name === bare.name && credential === EACH_USER),
    );
    if (!written) await removeCredential(cli.context, id);
    else cli.note(`Stored ${names} in the credential ${id}, not in the config.`);
  }
}
