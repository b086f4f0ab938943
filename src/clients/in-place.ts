// A client's own file as an agent that can only be read.

import { existsSync } from 'node:fs';
import { basename, dirname, resolve } from 'node:path';
import { isRemote, type ServerEntry } from '../config/entry.js';
import type { ConfigFile } from '../config/file.js';
import type { Context } from '../context/context.js';
import { bindingOf } from '../credentials/binding.js';
import { addCredential, loneCredential } from '../credentials/manage.js';
import type { Consent } from '../requests/consent.js';
import { ignore } from '../system/async.js';
import { explain, PatchbayError } from '../system/errors.js';
import { compact, isObject, type JsonObject, own } from '../system/json.js';
import type { Limits } from '../system/limits.js';
import { realPath } from '../system/paths.js';
import { CLIENTS, readClientFile, serversIn } from './files.js';
import type { Client, Portable } from './formats/client.js';
import { type Converted, claimName, convert } from './import-entry.js';
import { toRestrictions } from './import-rules.js';
import { stagedVault } from './staged-vault.js';
import { isSyncedEntry } from './synced-entry.js';
import { variableConsent } from './variable-consent.js';

export interface ClientFile {
  path: string;
  client: Client;
  document: JsonObject;
}

export interface InPlace {
  context: Context & { config: ConfigFile };
  /** The servers that are not in the agent. One with an `error` was meant to work. */
  leftOut: { name: string; reason: string; error?: PatchbayError }[];
}

/**
 * Decides on a server that needs consent before it is contacted. False drops it, since the command
 * is not about it. What is thrown is that server's failure.
 */
export type Gate = (context: Context, consent: Consent, server: string) => Promise<boolean>;

const SYNCED = 'It starts `patchbay run`. Without --config, commands read its agent.';

/** Only a file at a client's usual path counts, and not even that if it holds an agent. */
export async function clientFileAt(path: string, limits: Limits): Promise<ClientFile | undefined> {
  const client = CLIENTS.find((each) => each.path?.test(resolve(path).replaceAll('\\', '/')));
  if (!client || !existsSync(path)) return undefined;
  // Whoever reads it as an agent says what is wrong with it.
  const reading = readClientFile(path, client, limits);
  const document = await (path.endsWith('.toml') ? reading : reading.catch(ignore));
  if (!document || Array.isArray(document.mcpServers)) return undefined;
  const hasServers = isObject(own(document, client.container)) || client.recognises?.(document);
  return hasServers ? { path, client, document } : undefined;
}

export function onlyRead({ path, client }: ClientFile): PatchbayError {
  const message = `${path} is a file of ${client.id}, which only list, verify, tools, call and check read.`;
  return new PatchbayError('not_an_array', message, {
    hint: 'Run `patchbay init`. It imports the servers, and then keeps the file up to date.',
  });
}

async function toEntry(
  context: Context,
  server: Portable,
  { entry, secret }: Converted,
): Promise<ServerEntry> {
  const { toolFilter, approval, widened } = toRestrictions(server, undefined);
  const binding = bindingOf(entry);
  let credential: string | undefined;
  if (secret) {
    const input = { type: secret.type, name: entry.name, secret: secret.value };
    credential = (await addCredential(context, input, binding)).id;
  } else if (isRemote(entry)) credential = await loneCredential(context, binding, 'mcpOAuth2Api');
  // Which tools a pattern hides is not known yet, so a call of any is asked about.
  const asks = widened ? { mode: 'global' as const } : approval;
  return compact({ ...entry, credential, toolFilter, approval: asks });
}

/** The folder in which the client would start the file's commands. */
function folderOf(file: string): string {
  const folder = dirname(file);
  return basename(folder).startsWith('.') ? dirname(folder) : folder;
}

/** Only a command that contacts no server gives no `gate`. */
export async function openInPlace(
  base: Context,
  file: ClientFile,
  gate: Gate | undefined,
): Promise<InPlace> {
  const id = realPath(file.path);
  const mcpServers: ServerEntry[] = [];
  const refuse = () => Promise.reject(onlyRead(file));
  const read = async () => structuredClone({ mcpServers });
  const context = {
    ...base,
    agent: id,
    config: { id, read, preview: refuse, compareAndSwap: refuse },
    // The file's secrets stay in memory.
    credentials: stagedVault(base.credentials, new Map()),
    // The file may be anyone's, so its commands need consent as a project's do.
    projectRoot: base.projectRoot ?? folderOf(id),
  };
  const leftOut: InPlace['leftOut'] = [];
  const claimed = new Set<string>();

  async function take(server: Portable): Promise<void> {
    const name = claimName(server.name, claimed);
    try {
      const converted = convert(server, name);
      const consent = gate && (await variableConsent(context, converted));
      if (consent && !(await gate(context, consent, name))) return;
      mcpServers.push(await toEntry(context, server, converted));
    } catch (error) {
      if (!(error instanceof PatchbayError) || error.code === 'cancelled') throw error;
      leftOut.push({ name, reason: explain(error), error });
    }
  }

  for (const server of await serversIn(file.path, file.document, file.client, base.limits)) {
    const reason = server.skip ?? (isSyncedEntry(server) && SYNCED);
    if (reason) leftOut.push({ name: server.name, reason });
    else await take(server);
  }
  return { context, leftOut };
}
