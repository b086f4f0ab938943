import type { ServerEntry } from '../config/entry.js';
import { connectionKey } from '../config/identity.js';
import type { Context } from '../context/context.js';
import type { ConnectionOptions, Verification } from '../mcp/verify/connection.js';
import { definitionsIn, verifyConnection, verifyUnlessRecent } from '../mcp/verify/connection.js';
import type { Verified } from '../mcp/verify/result.js';
import { sharedVerifier } from '../mcp/verify/shared-verifier.js';
import type { Consent } from '../requests/consent.js';
import {
  bindAsConsented,
  describeConsents,
  lacksConsent,
  requireConsent,
  requireConsentUnstored,
} from '../requests/consent.js';
import { explain, PatchbayError } from '../system/errors.js';
import { compact } from '../system/json.js';
import { wordingFor } from '../system/next-step.js';
import type { ServerAccess } from './access.js';
import { accessOf } from './access.js';
import { obtainOwnCredential } from './own-credential.js';
import { pinsAsSeen } from './pins/first-seen.js';
import type { AgentPins } from './pins/lock.js';
import { EMPTY_LOCK, serverPins } from './pins/lock.js';
import { readPins } from './pins/lock-store.js';
import { Refusal } from './refusal.js';
import { removedServers } from './removed-servers.js';
import type { Review, Verifier } from './rule.js';
import { applyRules } from './rules.js';

/**
 * Throws if connecting is not allowed, and otherwise gives the consents that it needs. `configured`
 * are the agent's present entries.
 */
export async function consentsToConnect(
  context: Context,
  entry: ServerEntry,
  configured: readonly ServerEntry[] = [entry],
): Promise<Consent[]> {
  const previous = configured.includes(entry)
    ? entry
    : configured.find(({ name }) => name === entry.name);
  const reconnects =
    previous !== entry && (!previous || connectionKey(previous) !== connectionKey(entry));
  const subject = {
    index: 0,
    path: '',
    entry,
    previous,
    reconnects,
    widens: false,
    contacts: true,
  };
  const config = { mcpServers: configured };
  const review: Review = {
    occasion: 'connect',
    onlyVerifies: true,
    policy: await context.policy(),
    before: config,
    after: config,
    servers: [],
    subjects: [subject],
    configured: () => configured,
    pins: () => readPins(context),
    removed: () => removedServers(context, configured),
  };
  const findings = await applyRules(context, review).catch((error) =>
    Promise.reject(error instanceof Refusal ? error.faults[0]?.error : error),
  );
  return findings.consents;
}

/**
 * Checks what the caller may do, gets any consent, and verifies. `configured` are the agent's
 * present entries. With `reuse`, a recent verification will do.
 */
export async function verifyEntry(
  context: Context,
  entry: ServerEntry,
  {
    configured = [],
    reuse,
    ...options
  }: ConnectionOptions & { configured?: readonly ServerEntry[]; reuse?: boolean } = {},
): Promise<Verification> {
  const consents = await consentsToConnect(context, entry, configured);
  await requireConsent(context, consents);
  await bindAsConsented(context, consents);
  await obtainOwnCredential(context, entry);
  const verification = await (reuse ? verifyUnlessRecent : verifyConnection)(
    context,
    entry,
    options,
  );
  return { ...verification, consented: describeConsents(consents) };
}

/** For a report, which stores nothing. It contacts each distinct connection once, for all agents. */
export function reportingVerifier(): Verifier {
  const verifier = sharedVerifier({ remember: false, guess: false });
  const answers = new Map<string, Promise<void>>();
  return async (context, entry) => {
    for (const consent of await consentsToConnect(context, entry)) {
      if (!consent.lasting) throw lacksConsent(consent, entry.name);
      const key = JSON.stringify(consent.subject);
      if (!answers.has(key)) answers.set(key, requireConsentUnstored(context, consent));
      await answers.get(key);
    }
    return verifier(context, entry);
  };
}

/** Says of each verified tool what the agent may do with it. */
export function withAccess(verified: Verified, { tools }: ServerAccess): Verified {
  const byName = new Map(tools.map(({ name, access }) => [name, access]));
  const marked = verified.tools.map((tool) => {
    const access = byName.get(tool.name);
    const allowed = access !== 'hidden' && access !== 'denied';
    const needsApproval = allowed ? access === 'approval' : undefined;
    return compact({
      ...tool,
      allowed,
      needsApproval,
      withheld: access === 'withheld' || undefined,
    });
  });
  return { ...verified, tools: marked };
}

/** The access at a configured server that has just been verified. */
export async function accessAfter(
  context: Context,
  entry: ServerEntry,
  verification: Verification,
): Promise<ServerAccess> {
  const listed = definitionsIn(verification);
  const held = await readPins(context).catch((error): AgentPins => {
    // The server works all the same, and that is what a person asked.
    if (context.trust.model || !(error instanceof PatchbayError)) throw error;
    const message = `Its tools were not compared with their pins. ${explain(error, wordingFor(context))}`;
    verification.warnings.push({ code: error.code, message });
    return { lock: EMPTY_LOCK, level: 'off' };
  });
  const pins = await pinsAsSeen(context, entry, serverPins(held, entry), listed);
  return accessOf({ entry, policy: await context.policy(), pins, listed });
}
