import { isOAuthType } from '../config/credential-kinds.js';
import type { ServerEntry } from '../config/entry.js';
import { EACH_USER } from '../config/entry.js';
import { type AgentConfig, parseEntry } from '../config/schema.js';
import { nameOf, serversOf } from '../config/servers.js';
import type { ConfigStore } from '../config/store.js';
import { storedAgents } from '../config/stored.js';
import type { Context } from '../context/context.js';
import type { CredentialInfo } from '../context/credential.js';
import type { Candidate } from '../context/questions.js';
import { ignore, lazy } from '../system/async.js';
import type { Warning } from '../system/errors.js';
import { own } from '../system/json.js';
import { holdersOf, showAgent } from './holders.js';
import { removeCredential } from './manage.js';
import { credentialIdOf } from './own.js';
import { isRejected } from './vault.js';

/** Agents that are not in the store, such as a project's files, by the name to report. */
export type OtherAgents = ReadonlyMap<string, Pick<ConfigStore, 'id' | 'read'>>;

/** A server of an agent that uses a credential. */
export interface Use {
  agent: string;
  server: string;
  /** Absent when it is not valid. */
  entry?: ServerEntry;
}

const PAGE = 500;

async function* agentsToSearch(
  context: Context,
  id: string,
  others: OtherAgents,
): AsyncGenerator<[string, AgentConfig]> {
  const { config } = context;
  const agents = new Map(others);
  if (![...others.values()].some((other) => other.id === config.id)) {
    agents.set(config.id ?? 'default', config);
  }
  const searched = new Set<string>();
  for (const [name, agent] of agents) {
    // A damaged file must not keep a leaked secret from being replaced or removed.
    const read = await agent.read().catch(ignore);
    if (!read) continue;
    searched.add(name);
    yield [name, read];
  }
  let after: string | undefined;
  do {
    const page = await storedAgents(context).list({ after, limit: PAGE });
    for (const { id: name, data } of page) {
      const mayUse = data.text.includes(JSON.stringify(id)) || data.text.includes(EACH_USER);
      if (mayUse && !searched.has(name)) yield [name, JSON.parse(data.text)];
    }
    after = page[PAGE - 1]?.id;
  } while (after !== undefined);
}

/** The servers that name this credential, and those whose `@user` means it for this caller. */
export async function usesOf(
  context: Context,
  id: string,
  others: OtherAgents = new Map(),
): Promise<Use[]> {
  const { credentials } = context;
  // Each `@user` would list the vault again.
  const list = lazy(() => credentials.list());
  const caller = { ...context, credentials: { ...credentials, list } };
  const uses: Use[] = [];
  for await (const [agent, config] of agentsToSearch(context, id, others)) {
    for (const raw of serversOf(config)) {
      const named = own(raw, 'credential');
      if (named !== id && named !== EACH_USER) continue;
      const { entry } = parseEntry(raw);
      const meant = entry ? await credentialIdOf(caller, entry) : named;
      if (meant === id) uses.push({ agent, server: nameOf(raw) ?? '', entry });
    }
  }
  return uses;
}

export function agentsIn(uses: readonly Use[]): string[] {
  return [...new Set(uses.map(({ agent }) => agent))];
}

export interface RemovedCredential {
  /** The agents that used it, and now lack it. */
  agents: string[];
  /** Whether its provider has revoked the OAuth grant. */
  revoked: boolean;
  warnings: Warning[];
}

/** Removes a credential even if it is in use, and ends its grant at the provider. */
export async function removeAndRevoke(
  context: Context,
  id: string,
  others?: OtherAgents,
): Promise<RemovedCredential> {
  const agents = agentsIn(await usesOf(context, id, others));
  const removed = await removeCredential(context, id);
  if (!removed || !isOAuthType(removed.type)) return { agents, revoked: false, warnings: [] };
  const { revokeGrant } = await import('./oauth/revoke.js');
  return { agents, ...(await revokeGrant(context, removed)) };
}

/** The agents that use the credential, or that it was given to. */
export async function agentsWith(context: Context, id: string): Promise<string[]> {
  return [...new Set([...(await holdersOf(context, id)), ...agentsIn(await usesOf(context, id))])];
}

/** With what a person needs to tell it from the others. */
export async function asCandidate(context: Context, info: CredentialInfo): Promise<Candidate> {
  const agents = (await agentsWith(context, info.id)).map(showAgent);
  return { ...info, agents, rejected: await isRejected(context, info.id) };
}
