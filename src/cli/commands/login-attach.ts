import { isOAuthType } from '../../config/credential-kinds.js';
import { isRemote } from '../../config/entry.js';
import { parseEntry } from '../../config/schema.js';
import { serversOf } from '../../config/servers.js';
import type { CredentialInfo } from '../../context/credential.js';
import { bindingOf, isBound } from '../../credentials/binding.js';
import { idForConfig, typeWantedBy } from '../../credentials/own.js';
import { PatchbayError } from '../../system/errors.js';
import { quote } from '../../system/text.js';
import { editing } from '../../write/editor.js';
import { configName, confirmAndWrite } from '../change.js';
import type { Cli } from '../cli.js';
import { safe } from '../output.js';
import { explained } from '../wording.js';

async function attach(cli: Cli<object>, credential: CredentialInfo): Promise<void> {
  const servers = serversOf((await cli.context.config.read()) ?? {});
  for (const [index, raw] of servers.entries()) {
    const { entry } = parseEntry(raw);
    if (!entry || !isRemote(entry) || entry.credential) continue;
    const wanted = typeWantedBy(entry);
    if (!isBound(credential, bindingOf(entry)) || (wanted && !isOAuthType(wanted))) continue;
    const path = `/mcpServers/${index}`;
    const value = await idForConfig(cli.context, credential.id, bindingOf(entry));
    const result = await confirmAndWrite(cli, (options) =>
      editing(cli.context).patch(
        [
          { op: 'test', path: `${path}/url`, value: entry.url },
          { op: 'add', path: `${path}/credential`, value },
        ],
        options,
      ),
    );
    const server = `${quote(entry.name)} in ${configName(cli)}`;
    if (!result.ok) cli.note(safe(`${server} did not get the login: ${result.errors[0]?.message}`));
    else if (result.revision) cli.note(safe(`${server} now uses this login.`));
  }
}

/**
 * Gives a login to the config's servers at its URL that have no credential. A server that lists its
 * tools to anyone was added without one. The login stands whatever becomes of this.
 */
export async function attachLogin(cli: Cli<object>, credential: CredentialInfo): Promise<void> {
  await attach(cli, credential).catch((error) => {
    if (!(error instanceof PatchbayError)) throw error;
    cli.note(safe(`${configName(cli)} was not changed: ${explained(error)}`));
  });
}
