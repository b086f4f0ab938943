// A key that is written into a URL goes to the vault, through whichever front it comes.

import { isRemote } from '../config/entry.js';
import type { AgentConfig } from '../config/schema.js';
import { serversOf } from '../config/servers.js';
import { splitKeys } from '../config/url-keys.js';
import type { Context } from '../context/context.js';
import type { Credential, CredentialStore } from '../context/credential.js';
import { infoOf } from '../context/credential.js';
import { urlBinding } from '../credentials/binding.js';
import { checkedSecret } from '../credentials/manage.js';
import { idForConfig } from '../credentials/own.js';
import type { Review } from '../policy/rule.js';
import type { Warning } from '../system/errors.js';
import type { JsonObject } from '../system/json.js';
import { compact, fingerprint, own, sameJson } from '../system/json.js';
import { emit } from '../system/report.js';
import { listNames } from '../system/text.js';

export interface MovedKeys {
  config: AgentConfig;
  /** Not stored yet, so that a dry run or a refusal leaves none behind. */
  credentials: Credential[];
  warnings: Warning[];
}

/**
 * The same call must give the same id, since a consent to the entry covers that. One that holds
 * another key is passed over, so that an undo finds it as it was.
 */
async function idFor(
  context: Context,
  url: string,
  secret: JsonObject,
): Promise<{ id: string; isStored: boolean }> {
  for (let tries = 0; ; tries++) {
    const id = `cred_${fingerprint([context.agent, url, tries]).slice(0, 16)}`;
    const held = await context.credentials.get(id);
    if (!held || sameJson(held.secret, secret)) return { id, isStored: held !== undefined };
  }
}

/** An entry has one credential, so one that has it already stays as it is. */
export async function moveUrlKeys(
  context: Context,
  proposed: AgentConfig,
  review: Review,
): Promise<MovedKeys | undefined> {
  if (!review.byHand) return undefined;
  const mcpServers = [...serversOf(proposed)];
  const credentials: Credential[] = [];
  const warnings: Warning[] = [];
  const vault = staged(context, credentials);
  for (const { entry, previous, index, path } of review.subjects) {
    if (!isRemote(entry) || entry.credential || own(previous, 'url') === entry.url) continue;
    const split = splitKeys(entry.url);
    // An allow list may name the URL with its key.
    if (!split || review.policy.denial({ ...entry, url: split.url }, true)) continue;
    const { url, type, names } = split;
    const secret = checkedSecret(context, type, split.secret);
    const { id, isStored } = await idFor(vault, url, secret);
    const updatedAt = new Date().toISOString();
    if (!isStored)
      credentials.push({
        id,
        name: entry.name,
        type,
        bindings: [urlBinding(url)],
        updatedAt,
        secret,
      });
    const credential = await idForConfig(vault, id, urlBinding(url));
    mcpServers[index] = compact({
      ...(mcpServers[index] as JsonObject),
      url,
      authentication: undefined,
      credential,
    });
    const message = `${listNames(names)} of its URL goes into the credential ${id}, and not into the config.`;
    warnings.push({ code: 'secret_moved', path: `${path}/url`, message });
  }
  return warnings.length > 0
    ? { config: { ...proposed, mcpServers }, credentials, warnings }
    : undefined;
}

/** The context with a vault that has these credentials too. */
export function staged(context: Context, more: readonly Credential[]): Context {
  const vault = context.credentials;
  const credentials: CredentialStore = {
    ...vault,
    list: async () => [...(await vault.list()), ...more.map(infoOf)],
    get: async (id) => more.find((each) => each.id === id) ?? vault.get(id),
  };
  return { ...context, credentials };
}

/** Stores the credentials for a write, and keeps them only if that is made. */
export async function withStored(
  context: Context,
  credentials: readonly Credential[],
  write: () => Promise<boolean>,
): Promise<boolean> {
  for (const credential of credentials) await context.credentials.save(credential);
  // After a throw nobody knows whether the config was written, and they may be its only copy.
  const isWritten = await write();
  for (const { id } of credentials) {
    if (isWritten) emit(context, { type: 'credential.change', credentialId: id, change: 'added' });
    else await context.credentials.remove(id);
  }
  return isWritten;
}
