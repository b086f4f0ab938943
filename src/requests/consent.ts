import type { App, Context } from '../context/context.js';
import type { Binding } from '../context/credential.js';
import type { ConsentItem } from '../context/questions.js';
import { bindCredential } from '../credentials/manage.js';
import { defineTable } from '../store/records.js';
import { type RecordWrite, SYSTEM_SCOPE } from '../store/store.js';
import { PatchbayError } from '../system/errors.js';
import { fingerprint, own } from '../system/json.js';
import { showInvisible } from '../system/text.js';
import { askPerson, waitingFor, whose } from './requests.js';

export interface Consent extends ConsentItem {
  /** Everything that the person agrees to. Any change to it needs consent anew. */
  subject: unknown;
  /**
   * What the model is told. `message` is for the person, and may show values that are masked for
   * the model.
   */
  summary: string;
  path?: string;
  /** Holds for every agent and scope, for as long as its subject stays the same. */
  lasting?: true;
  /** The person is writing this themselves, which is their consent. */
  given?: boolean;
  /** Added to the credential once what was agreed to is done, and so not by a dry run. */
  bind?: { credential: string; binding: Binding };
}

// Consent is remembered for a while, since an answer is delivered only once and both a
// verification and the write after it need it.
// It names its user, since erasing a user cannot tell that from the id.
const grants = defineTable<true | { user?: string }>('grant');
const GRANT_MS = 30 * 60_000;

const grantId = (context: Context, { action, subject }: Consent): string =>
  fingerprint([whose(context), action, subject]);

type Agreed = Pick<Consent, 'action' | 'subject'>;

const agreements = defineTable<true>('agreement');
const agreementId = ({ action, subject }: Agreed): string => fingerprint([action, subject]);

/** Whether a person has given this lasting consent. */
export async function isAgreed({ store }: App, consent: Agreed): Promise<boolean> {
  return Boolean(await agreements({ store, scope: SYSTEM_SCOPE }).get(agreementId(consent)));
}

/** Writes that remember those of the consents that last. */
export function agreementWrites({ store }: App, consents: readonly Consent[]): RecordWrite[] {
  const table = agreements({ store, scope: SYSTEM_SCOPE });
  return consents
    .filter((each) => each.lasting)
    .map((each) => table.write(agreementId(each), true));
}

/** Returns once the person has agreed to all of it, which is put to them as one request. */
export async function requireConsent(
  context: Context,
  consents: readonly Consent[],
): Promise<void> {
  const table = grants(context);
  const open: Consent[] = [];
  for (const consent of consents) {
    if (!consent.given && !(await table.get(grantId(context, consent)))) open.push(consent);
  }
  if (open.length === 0) return;

  const items = open.map(({ action, message, entry }) => ({
    action,
    message: showInvisible(message),
    entry,
  }));
  const message = items.map((item) => item.message).join('\n');
  const call = open.map((consent) => grantId(context, consent));
  const outcome = await askPerson(context, call, { kind: 'consent', message, items });
  const what = open.map((consent) => consent.summary).join(', and to ');
  const path = open[0]?.path;
  if ('pending' in outcome) {
    const details = { path, ...waitingFor(outcome.pending) };
    throw new PatchbayError('consent_required', `A person must agree to ${what}.`, details);
  }
  if (!('approved' in outcome)) {
    const next = { do: 'leave' } as const;
    throw new PatchbayError('consent_required', `The person declined to ${what}.`, { path, next });
  }
  for (const consent of open) {
    await table.put(grantId(context, consent), { user: context.user }, { ttlMs: GRANT_MS });
  }
  const lasting = agreementWrites(context, open);
  if (lasting.length > 0) await context.store.commit(lasting);
}

/** Asks whoever is there, and stores neither the request nor the answer. */
export async function agreesForNow(context: Context, consent: Consent): Promise<boolean> {
  const { action, entry } = consent;
  const message = showInvisible(consent.message);
  const now = new Date().toISOString();
  const answer = await context.ask?.({
    kind: 'consent',
    message,
    items: [{ action, message, entry }],
    id: grantId(context, consent),
    agent: context.agent,
    status: 'pending',
    createdAt: now,
    expiresAt: now,
  });
  return own(answer, 'approved') === true;
}

/** Writes that end these consents, once the change that they were for is made. */
export function spendConsents(context: Context, consents: readonly Consent[]): RecordWrite[] {
  return consents.map((consent) => grants(context).write(grantId(context, consent), null));
}

/** Adds the bindings that the person has agreed to. */
export async function bindAsAgreed(context: Context, consents: readonly Consent[]): Promise<void> {
  for (const { bind } of consents) {
    if (bind) await bindCredential(context, bind.credential, bind.binding);
  }
}

/** For a result, so that a model knows that the person was asked. */
export function describeAgreed(consents: readonly Consent[]): string[] | undefined {
  if (consents.length === 0) return undefined;
  return consents.map(({ summary }) => `The person agreed to ${summary}.`);
}
