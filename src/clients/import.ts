import pLimit from 'p-limit';
import { isOAuthType } from '../config/credential-kinds.js';
import type { ServerEntry } from '../config/entry.js';
import { isRemote } from '../config/entry.js';
import type { AgentConfig } from '../config/schema.js';
import { assertServerArray, serverNames, serversOf } from '../config/servers.js';
import { forEveryClone } from '../config/workspace.js';
import { assertAllowed } from '../context/allowed.js';
import type { Context } from '../context/context.js';
import type { Credential, CredentialInfo } from '../context/credential.js';
import { bindingOf, isBound } from '../credentials/binding.js';
import { addCredential, loneCredential } from '../credentials/manage.js';
import { idForConfig } from '../credentials/own.js';
import { credentialTypeOf } from '../credentials/secret.js';
import { verifyConnection } from '../mcp/verify/connection.js';
import { projectConsent, startConsent } from '../policy/start-consent.js';
import { type Consent, requireConsent } from '../requests/consent.js';
import { cleanName } from '../schemas/names.js';
import { explain, invalidInput, PatchbayError } from '../system/errors.js';
import { showUrl } from '../system/fetch.js';
import { compact } from '../system/json.js';
import { cleanText } from '../system/text.js';
import type { WriteResult } from '../write/result.js';
import { type WriteOptions, writeConfig } from '../write/write.js';
import type { Portable } from './formats/client.js';
import { filled } from './formats/common.js';
import { variableName } from './formats/names.js';
import { type Converted, claimName, convert, variablesOfSecret } from './import-entry.js';
import { toRestrictions } from './import-rules.js';
import { stagedVault } from './staged-vault.js';
import { isSyncedEntry } from './synced-entry.js';
import { markOfRules } from './unchanged.js';
import { variableConsent } from './variable-consent.js';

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

interface ImportOptions {
  noVerify?: boolean;
  allowLossy?: boolean;
  /** A variable that goes to a URL gets a note, and needs no consent. */
  allowVariables?: boolean;
}

interface Importing extends ImportOptions {
  context: Context;
  /** Puts one consent at a time to the person. */
  agreeTo(consent: Consent): Promise<void>;
}

interface Prepared {
  report: ImportedServer;
  entry?: ServerEntry;
}

const MOST_AT_ONCE = 16;
const REASON_CHARS = 600;
/** Errors that end the whole import, since they are not about one server. */
const FATAL_CODES = ['store_error', 'wrong_key', 'cancelled'];

async function credentialFor(
  context: Context,
  { credential }: Portable,
  { entry, secret, sends, notes }: Converted,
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
  sends.push(env);
  return store(type, { token: { env } });
}

/** Why a server could not be imported, and what to do about it. Rethrows a fatal error. */
function reasonOf(error: unknown, server: Portable): string {
  if (!(error instanceof PatchbayError) || FATAL_CODES.includes(error.code)) throw error;
  if (error.code === 'consent_required') {
    if (server.url) return `${error.message} --yes agrees to that.`;
    return (
      'Verifying it would run its command. ' +
      '--yes agrees to that, and --no-verify imports it unrun.'
    );
  }
  if (error.code === 'auth_required' && isOAuthType(error.details.credentialType ?? '')) {
    const url = showUrl(server.url ?? '');
    return `It wants a login. Run \`patchbay credentials login ${url}\`, and import again.`;
  }
  const reason = cleanText(explain(error), REASON_CHARS);
  if (['invalid_input', 'lossy', 'policy_denied'].includes(error.code)) return reason;
  return `${reason} --no-verify imports it anyway.`;
}

/** The entry with its credential, once it is allowed and agreed to. */
async function admit(
  { context, agreeTo, noVerify, allowVariables }: Importing,
  server: Portable,
  converted: Converted,
): Promise<ServerEntry> {
  const credential = await credentialFor(context, server, converted);
  const entry = compact({ ...converted.entry, credential });
  await assertAllowed(context, entry);
  // The file may be anyone's, so its commands need consent as a model's do.
  if (!noVerify && entry.transport === 'stdio') {
    await agreeTo((await projectConsent(context, entry)) ?? (await startConsent(context, entry)));
  }
  // Also without verification, since nobody is asked later about a stored credential.
  const sending = await variableConsent(context, converted);
  if (sending && allowVariables) converted.notes.push(`Using it will ${sending.summary}.`);
  else if (sending) await agreeTo(sending);
  return entry;
}

/** Verifies the server, and gives its entry with the client's rules on its tools. */
async function toImported(
  importing: Importing,
  server: Portable,
  converted: Converted,
): Promise<Prepared> {
  const { context, noVerify, allowLossy } = importing;
  const entry = await admit(importing, server, converted);
  const verified = noVerify ? undefined : await verifyConnection(context, entry);
  const toolNames = verified?.tools.map((tool) => tool.name);
  const { notes: ofRules, widened, ...restrictions } = toRestrictions(server, toolNames);
  if (widened && !allowLossy) {
    throw new PatchbayError('lossy', widened, { hint: '--allow-lossy imports it without that.' });
  }
  const moved = verified?.moved ? { transport: verified.transport, url: verified.url } : undefined;
  const ofMove = moved && `It answers over ${moved.transport} at ${showUrl(moved.url ?? '')}.`;
  const notes = [converted.notes, ofMove ?? [], ofRules, widened ?? []].flat();
  const variables = context.projectRoot ? variablesOfSecret(converted, server) : undefined;
  const metadata = filled(compact({ ...markOfRules(server, restrictions), variables }));
  return {
    report: { name: entry.name, status: 'imported', notes },
    entry: compact({ ...entry, ...moved, ...restrictions, metadata }) as ServerEntry,
  };
}

/** The write of these entries, whose new credentials are in `held`. */
async function planWrite(
  base: Context,
  entries: ServerEntry[],
  held: Map<string, Credential>,
): Promise<ImportPlan['write']> {
  const list = async (): Promise<CredentialInfo[]> => [
    ...(await base.credentials.list()),
    ...held.values(),
  ];
  const context = { ...base, credentials: { ...stagedVault(base.credentials, held), list } };

  /** A project's file says `@user`, unless that could mean either of two credentials. */
  async function asWritten(entry: ServerEntry): Promise<ServerEntry> {
    if (!entry.credential || !base.projectRoot) return entry;
    const target = bindingOf(entry);
    if ((await list()).filter((each) => isBound(each, target)).length !== 1) return entry;
    return { ...entry, credential: await idForConfig(context, entry.credential, target) };
  }
  const written = await Promise.all(entries.map(asWritten));

  function addEntries(before: AgentConfig): AgentConfig {
    if (entries.length === 0) return before;
    return { ...before, mcpServers: [...serversOf(before), ...structuredClone(written)] };
  }
  async function storeSecrets(): Promise<void> {
    for (const entry of entries) {
      const credential = held.get(entry.credential ?? '');
      if (credential) await base.credentials.save(credential);
    }
  }
  const asImport = { note: 'import', byHand: false, beforeSwap: storeSecrets };
  return (options) => writeConfig(context, addEntries, { ...options, ...asImport });
}

/**
 * Converts and verifies a client's servers. One that cannot be imported costs the others nothing.
 */
export async function planImport(
  base: Context,
  found: readonly Portable[],
  options: ImportOptions,
): Promise<ImportPlan> {
  const config = (await base.config.read()) ?? {};
  assertServerArray(config);
  const held = new Map<string, Credential>();
  const context = { ...base, credentials: stagedVault(base.credentials, held) };
  const oneAtATime = pLimit(1);
  const agreeTo = (consent: Consent) => oneAtATime(() => requireConsent(context, [consent]));
  const taken = new Set(serverNames(config).flatMap((name) => [name, cleanName(name)]));
  const claimed = new Set<string>();

  async function prepare(server: Portable): Promise<Prepared> {
    const leftOut = (status: 'skipped' | 'failed', reason: string): Prepared => ({
      report: { name: server.name, status, reason, notes: [] },
    });
    if (server.skip) return leftOut('skipped', server.skip);
    if (isSyncedEntry(server)) {
      return leftOut('skipped', 'It starts `patchbay run`, so importing it would make a loop.');
    }
    try {
      const name = claimName(server.name, claimed);
      if (taken.has(name) || taken.has(server.name)) {
        return leftOut('skipped', 'The config has a server of this name, which was kept.');
      }
      const converted = convert(server, name);
      converted.entry = forEveryClone(converted.entry, context.projectRoot);
      return await toImported({ ...options, context, agreeTo }, server, converted);
    } catch (error) {
      return leftOut('failed', reasonOf(error, server));
    }
  }

  const prepared = await pLimit(MOST_AT_ONCE).map(found, prepare);
  const entries = prepared.flatMap(({ entry }) => entry ?? []);
  return {
    servers: prepared.map(({ report }) => report),
    write: await planWrite(base, entries, held),
  };
}
