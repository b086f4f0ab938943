// Rules on contacting a server: whether that is allowed, with what consent, and whether it works.

import type { ServerEntry } from '../../config/entry.js';
import { isRemote, onSameOrigin } from '../../config/entry.js';
import { targetKey } from '../../config/identity.js';
import { assertAllowed } from '../../context/allowed.js';
import type { Caller, Context } from '../../context/context.js';
import { bindingOf, isBound, sharesOrigin } from '../../credentials/binding.js';
import { unknownCredential } from '../../credentials/manage.js';
import type { Verification } from '../../mcp/verify/connection.js';
import { verifyUnlessRecent } from '../../mcp/verify/connection.js';
import { codeOf, PatchbayError } from '../../system/errors.js';
import { maskSecrets } from '../../system/mask.js';
import { wordingFor } from '../../system/next-step.js';
import { quote } from '../../system/text.js';
import { bindingConsent, idToBind } from '../binding-consent.js';
import { codeConsent } from '../code-consent.js';
import { useConsent } from '../credential-choice.js';
import { faultAt } from '../refusal.js';
import type { Findings, Review, Rule, RuleOptions, Subject } from '../rule.js';
import { projectConsent, startConsents } from '../start-consent.js';

/** The operator's policy allows the server. */
export const allowed: Rule = {
  on: ['write', 'connect', 'check'],
  stage: 'policy',
  async server(context, { entry, previous, reconnects }) {
    await assertAllowed(context, entry, !reconnects && previous?.name === entry.name);
    return undefined;
  },
};

/** A command that was only copied from the project's file may not have been read by the person. */
async function isOwnWork(
  context: Context,
  { entry, previous }: Subject,
  review: Review,
): Promise<boolean> {
  if (!review.byHand || context.trust.model) return false;
  if (review.configured().some((other) => targetKey(other) === targetKey(entry))) return false;
  if (await codeConsent(context, entry)) return false;
  if (previous?.transport !== 'stdio' || entry.transport !== 'stdio') return true;
  return !(await projectConsent(context, previous));
}

/**
 * A tenant starts no command, and a model needs consent for a new or changed one. In a project so
 * does everyone, for bundles too, but a person consents to one by writing it.
 */
export const commands: Rule = {
  on: ['write', 'connect'],
  stage: 'policy',
  async server(context, subject, review) {
    const { entry, path, reconnects, contacts } = subject;
    if (isRemote(entry) || !(reconnects || contacts)) return undefined;
    const needed = await startConsents(context, entry, review.configured()).catch((error) => {
      // Unverified, an entry may name a bundle that is yet to be made.
      if (review.noVerify && codeOf(error) === 'not_found') return [];
      throw error;
    });
    if (needed.length === 0) return undefined;
    if (await isOwnWork(context, subject, review)) return { unasked: needed };
    // Nothing starts now, and whatever starts it later will ask.
    if (review.noVerify && !context.trust.model) return undefined;
    return { consents: needed.map((consent) => ({ ...consent, path })) };
  },
};

/** Whether the operator has said that the credential, which the entry keeps, may move with it. */
function mayFollow(
  { entry, previous, reconnects }: Subject,
  { noVerify, moveCredentials }: RuleOptions,
): boolean {
  if (!reconnects || !previous || previous.credential !== entry.credential) return false;
  if (moveCredentials === 'anywhere') return true;
  return onSameOrigin(entry, previous) && Boolean(noVerify || moveCredentials);
}

/** An undo brings back a server whose credential has been deleted since. Nothing can be sent. */
function withoutCredential(context: Caller, subject: Subject): Findings {
  const { name } = subject.entry;
  const gone = `The credential of ${quote(name)} no longer exists`;
  if (!context.trust.waivesRules) {
    const hint = 'Add the server again, with a new credential.';
    throw new PatchbayError('unknown_credential', `${gone}.`, { path: '/credential', hint });
  }
  const way = wordingFor(context).setUp({ server: name });
  const message = `${gone}, so the server was not verified. ${way}`;
  const path = `${subject.path}/credential`;
  subject.contacts = false;
  return { warnings: [{ code: 'unknown_credential', path, message }] };
}

/** A credential that is about to be used exists, fits `authentication`, and is bound to that server. */
export const credentials: Rule = {
  on: ['write', 'connect'],
  stage: 'policy',
  async server(context, subject, review) {
    const { entry, previous, path, reconnects, contacts } = subject;
    if (!entry.credential || !(reconnects || contacts)) return undefined;
    const id = subject.credentialId ?? (await idToBind(context, entry, previous));
    // Who has no credential for `@user` fails at verification, which says how to get one.
    if (!id) return undefined;
    const following = mayFollow(subject, review);
    const credential = await context.credentials.get(id);
    // It may live in another vault, such as n8n's or that of another machine.
    if (!credential && following && review.noVerify) return {};
    if (!credential && review.restoring) return withoutCredential(context, subject);
    if (!credential) throw unknownCredential(id, '/credential');

    const binding = bindingOf(entry);
    const nearby = sharesOrigin(credential, binding);
    const wasBound = previous !== undefined && isBound(credential, bindingOf(previous));
    const follows = (following && (wasBound || nearby)) || (review.noVerify && nearby);
    const consent = bindingConsent(
      entry,
      follows ? { ...credential, bindings: [binding] } : credential,
      previous,
    );
    const toUse = reconnects ? await useConsent(context, entry, credential) : undefined;
    const consents = [consent, toUse].flatMap((each) =>
      each ? { ...each, path: `${path}/credential` } : [],
    );
    const bindings = consent || isBound(credential, binding) ? [] : [{ credential: id, binding }];
    return { consents, bindings, uses: previous?.credential === entry.credential ? [] : [id] };
  },
};

const MOST_WARNINGS = 5;
const MOVED = ['url_changed', 'transport_changed'];

function assertWorksAsGiven(entry: ServerEntry, { moved, transport, url }: Verification): void {
  if (!moved) return;
  const works = `It works with transport "${transport}" at ${maskSecrets(url)}`;
  const message = `The server does not work as given. ${works} - write those.`;
  if (transport === entry.transport)
    throw new PatchbayError('wrong_url', message, { path: '/url' });
  throw new PatchbayError('wrong_transport', message, { path: '/transport' });
}

/** The server answers, and a new or changed connection works just as it is written. */
export const works: Rule = {
  on: ['write', 'check'],
  stage: 'verify',
  async server(context, subject, { occasion, verifier = verifyUnlessRecent }) {
    const { entry, path, reconnects, credentialId = entry.credential } = subject;
    if (!subject.contacts) return undefined;
    const verification = await verifier(context, { ...entry, credential: credentialId });
    if (reconnects) assertWorksAsGiven(entry, verification);
    subject.verification = verification;
    const warnings = reconnects
      ? verification.warnings.slice(0, MOST_WARNINGS)
      : verification.warnings.filter(({ code }) => occasion === 'check' && MOVED.includes(code));
    return { warnings: warnings.map((warning) => ({ ...warning, path })) };
  },
};

/** A cold process on a busy machine takes this much longer than a warm verification. */
const ROOM_MS = 500;

/** A model's `connectionTimeoutMs` leaves room, so that the agent connects tomorrow too. */
export const timeouts: Rule = {
  on: ['write'],
  stage: 'verify',
  server({ trust }, { entry, previous, path, verification }) {
    const given = entry.connectionTimeoutMs;
    if (!trust.model || !verification || given === previous?.connectionTimeoutMs) return undefined;
    const least = Math.ceil(((verification.tookMs ?? 0) + ROOM_MS) / 100) * 100;
    if (given === undefined || given >= least) return undefined;
    const advice = `Give at least ${least}, or leave it out.`;
    const message = `${given} ms leaves the agent too little time to connect. ${advice}`;
    return { faults: [faultAt({ path: `${path}/connectionTimeoutMs`, code: 'timeout', message })] };
  },
};
