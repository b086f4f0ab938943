import pLimit from 'p-limit';
import type { ServerEntry } from '../config/entry.js';
import { isRemote } from '../config/entry.js';
import { isOAuthType } from '../config/schema.js';
import { assertServerArray, serverNames, serversOf } from '../config/servers.js';
import type { Context } from '../context.js';
import { bindingOf } from '../credentials/binding.js';
import type { Credential, CredentialStore } from '../credentials/credential.js';
import { addCredential, loneCredential } from '../credentials/manage.js';
import { credentialTypeOf } from '../credentials/secret.js';
import { startConsent } from '../policy/permit.js';
import { toServerName } from '../registry/source.js';
import { requireConsent } from '../requests/consent.js';
import { cleanName } from '../schemas/names.js';
import { explain, invalidInput, PatchbayError } from '../system/errors.js';
import { showUrl } from '../system/fetch.js';
import { compact } from '../system/json.js';
import { cleanText } from '../system/text.js';
import { verifyConnection } from '../verify/connection.js';
import type { WriteResult } from '../write/result.js';
import { type WriteOptions, writeConfig } from '../write/write.js';
import { variableName } from './formats/bridge.js';
import type { Portable } from './formats/client.js';
import { type Converted, convert, toRestrictions } from './import-entry.js';

export interface ImportedServer {
  name: string;
  /** `skipped` is as intended, such as for a disabled server; `failed` is not. */
  status: 'imported' | 'skipped' | 'failed';
  reason?: string;
  notes: string[];
}

export interface ImportPlan {
  servers: ImportedServer[];
  /** Adds the imported servers, and stores their secrets only if that goes through. */
  write(options: WriteOptions): Promise<WriteResult>;
}

/** The vault with new credentials held back in memory. */
function staged(vault: CredentialStore, held: Map<string, Credential>): CredentialStore {
  return {
    list: () => vault.list(),
    remove: (id) => vault.remove(id),
    get: async (id) => held.get(id) ?? vault.get(id),
    save: async (credential) =>
      (await vault.get(credential.id))
        ? vault.save(credential)
        : void held.set(credential.id, credential),
  };
}

async function credentialFor(
  context: Context,
  { credential }: Portable,
  { entry, secret, notes }: Converted,
): Promise<string | undefined> {
  const binding = bindingOf(entry);
  const store = async (type: string, value: unknown): Promise<string> =>
    (await addCredential(context, { type, name: entry.name, secret: value }, binding)).id;
  if (secret) return store(secret.type, secret.value);
  if (!isRemote(entry)) return undefined;
  const type = credential && credentialTypeOf(credential.authentication);
  // Someone may have logged in there for the sake of this import.
  const stored = await loneCredential(context, binding, type ?? 'mcpOAuth2Api');
  if (stored || !type) return stored;
  if (type !== 'httpBearerAuth') {
    const command = isOAuthType(type) ? 'login' : `add --type ${type} --url`;
    throw invalidInput(
      "Its secret is in n8n's vault.",
      `Run \`patchbay credentials ${command} ${showUrl(entry.url)}\`, and import again.`,
    );
  }
  const env = variableName(entry.name, 'token');
  notes.push(`Its token is in n8n's vault. Set ${env} to it.`);
  return store(type, { token: { env } });
}

function reasonOf(error: unknown, server: Portable): string {
  if (
    !(error instanceof PatchbayError) ||
    ['store_error', 'wrong_key', 'cancelled'].includes(error.code)
  )
    throw error;
  if (error.code === 'consent_required')
    return 'Verifying it would run its command. --yes agrees to that, and --no-verify imports it unrun.';
  if (error.code === 'auth_required' && isOAuthType(error.details.credentialType ?? '')) {
    return `It wants a login. Run \`patchbay credentials login ${showUrl(server.url ?? '')}\`, and import again.`;
  }
  const unverified = ['invalid_input', 'lossy'].includes(error.code)
    ? ''
    : ' --no-verify imports it anyway.';
  return cleanText(explain(error), 600) + unverified;
}

/** Converts and verifies a client's servers. One that cannot be imported costs the others nothing. */
export async function planImport(
  base: Context,
  found: readonly Portable[],
  { noVerify, allowLossy }: { noVerify?: boolean; allowLossy?: boolean },
): Promise<ImportPlan> {
  const config = (await base.config.read()) ?? {};
  assertServerArray(config);
  const held = new Map<string, Credential>();
  const context = { ...base, credentials: staged(base.credentials, held) };
  const taken = new Set(serverNames(config).map(cleanName));
  const names = new Set<string>();
  const oneAtATime = pLimit(1);

  async function prepare(
    server: Portable,
  ): Promise<{ report: ImportedServer; entry?: ServerEntry }> {
    const skipped = (reason: string) => ({
      report: { name: server.name, status: 'skipped' as const, reason, notes: [] },
    });
    if (server.skip) return skipped(server.skip);
    try {
      // Names that differ in the file may be one name once they are cleaned.
      let name = toServerName(server.name);
      for (let n = 2; names.has(name); n++) name = `${toServerName(server.name).slice(0, 60)}_${n}`;
      names.add(name);
      const converted = convert(server, name);
      if (taken.has(name) || serverNames(config).includes(server.name))
        return skipped('The config has a server of this name, which was kept.');
      const entry = compact({
        ...converted.entry,
        credential: await credentialFor(context, server, converted),
      });
      // The file may be anyone's, so its commands need consent as a model's do.
      if (!noVerify && entry.transport === 'stdio')
        await oneAtATime(() => requireConsent(context, [startConsent(entry)]));
      const verified = noVerify ? undefined : await verifyConnection(context, entry);
      const { notes, widened, ...restrictions } = toRestrictions(
        server,
        verified?.tools.map((tool) => tool.name),
      );
      if (widened && !allowLossy)
        throw new PatchbayError('lossy', widened, {
          hint: '--allow-lossy imports it without that.',
        });
      const worked = verified?.moved ? { transport: verified.transport, url: verified.url } : {};
      const report = {
        name,
        status: 'imported' as const,
        notes: [...converted.notes, ...notes, ...(widened ? [widened] : [])],
      };
      return { report, entry: compact({ ...entry, ...worked, ...restrictions }) as ServerEntry };
    } catch (error) {
      return {
        report: { name: server.name, status: 'failed', reason: reasonOf(error, server), notes: [] },
      };
    }
  }

  const prepared = await pLimit(16).map(found, prepare);
  const entries = prepared.flatMap(({ entry }) => entry ?? []);
  async function storeSecrets(): Promise<void> {
    for (const credential of entries.flatMap((entry) => held.get(entry.credential ?? '') ?? []))
      await base.credentials.save(credential);
  }
  return {
    servers: prepared.map(({ report }) => report),
    write: (options) =>
      writeConfig(
        context,
        (before) =>
          entries.length > 0
            ? { ...before, mcpServers: [...serversOf(before), ...structuredClone(entries)] }
            : before,
        {
          ...options,
          note: 'import',
          beforeSwap: storeSecrets,
        },
      ),
  };
}
