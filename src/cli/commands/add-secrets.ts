import { ENVIRONMENT } from '../../config/credential-kinds.js';
import type { ServerEntry } from '../../config/entry.js';
import { holdsSecret } from '../../config/mask.js';
import { serversOf } from '../../config/servers.js';
import { bindingOf } from '../../credentials/binding.js';
import { addCredential, removeCredential } from '../../credentials/manage.js';
import { hasReference } from '../../system/environment.js';
import { compact, own } from '../../system/json.js';
import { cleanText } from '../../system/text.js';
import type { WriteFlags } from '../change.js';
import type { Cli } from '../session.js';

const SHOWN_NAMES_CHARS = 200;

/**
 * Runs `write` with the entry's secret variables moved into a credential, which is kept only if
 * the entry was written. An entry has one credential, so one that has it already stays as it is.
 */
export async function withSecretsMoved(
  cli: Cli<WriteFlags>,
  entry: ServerEntry,
  write: (entry: ServerEntry) => Promise<void>,
): Promise<void> {
  const variables = Object.entries((entry.transport === 'stdio' && entry.env) || {});
  const secret = variables.filter(
    ([name, value]) => holdsSecret(name, value) && !hasReference(value),
  );
  if (secret.length === 0 || entry.credential) {
    await write(entry);
    return;
  }
  const names = cleanText(secret.map(([name]) => name).join(', '), SHOWN_NAMES_CHARS);
  if (cli.flags.dryRun) {
    cli.note(`Without --dry-run, ${names} would go into a credential and not into the config.`);
    await write(entry);
    return;
  }

  const plain = variables.filter((variable) => !secret.includes(variable));
  const env = plain.length > 0 ? Object.fromEntries(plain) : undefined;
  const bare = compact({ ...entry, env }) as ServerEntry;
  const { id } = await addCredential(
    cli.context,
    { type: ENVIRONMENT, name: entry.name, secret: { variables: Object.fromEntries(secret) } },
    bindingOf(bare),
  );
  try {
    await write({ ...bare, credential: id });
  } finally {
    const config = await cli.context.config.read();
    const written = serversOf(config ?? {}).some((server) => own(server, 'credential') === id);
    if (!written) await removeCredential(cli.context, id);
    else cli.note(`Stored ${names} in the credential ${id}, not in the config.`);
  }
}
