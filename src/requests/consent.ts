import type { App, Context } from '../context/context.js';
import type { Binding } from '../context/credential.js';
import type { ConsentItem, ConsentQuestion } from '../context/questions.js';
import { bindCredential } from '../credentials/manage.js';
import { defineTable } from '../store/records.js';
import { type RecordWrite, SYSTEM_SCOPE } from '../store/store.js';
import { PatchbayError } from '../system/errors.js';
import { fingerprint, own } from '../system/json.js';
import { showInvisible } from '../system/text.js';
import { askPerson, draftRequest, waitingFor, whose } from './requests.js';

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
  /** Added to the credential once what was agreed to is done, and so not by a dry run. */
  bind?: { credential: string; binding: Binding };
}

type Identified = Pick<Consent, 'action' | 'subject'>;

// A consent that does not last is still remembered for a while, since an answer is delivered only
// once, and both a verification and the write after it need it. Its record names the user, since
// erasing a user cannot tell that from the id.
const records = defineTable<true | { user?: string }>('agreement');
const BRIEF_MS = 30 * 60_000;

const lastingIn = ({ store }: App) => records({ store, scope: SYSTEM_SCOPE });
const lastingId = ({ action, subject }: Identified): string => fingerprint([action, subject]);
const briefId = (context: Context, { action, subject }: Identified): string =>
  fingerprint([whose(context), action, subject]);

/** Whether a person has given this lasting consent. */
export async function hasConsent(app: App, consent: Identified): Promise<boolean> {
  return Boolean(await lastingIn(app).get(lastingId(consent)));
}

/** For when what they were given for is done: those that last are kept, and the others end. */
export function consentWrites(context: Context, consents: readonly Consent[]): RecordWrite[] {
  return consents.map((each) =>
    each.lasting
      ? lastingIn(context).write(lastingId(each), true)
      : records(context).write(briefId(context, each), null),
  );
}

function toQuestion(consents: readonly Consent[]): ConsentQuestion {
  const items = consents.map(({ action, message, entry }) => ({
    action,
    message: showInvisible(message),
    entry,
  }));
  return { kind: 'consent', message: items.map((item) => item.message).join('\n'), items };
}

/** For a consent that `server` still needs, where nobody can be asked. */
export function lacksConsent(consent: Consent, server?: string): PatchbayError {
  return new PatchbayError('consent_required', `A person must first agree to ${consent.summary}.`, {
    next: { do: 'agree', server, inProject: consent.lasting === true },
  });
}

/** Returns once the person has agreed to all of it, which is put to them as one request. */
export async function requireConsent(
  context: Context,
  consents: readonly Consent[],
): Promise<void> {
  const open: Consent[] = [];
  for (const consent of consents) {
    const isKnown = consent.lasting
      ? await hasConsent(context, consent)
      : await records(context).get(briefId(context, consent));
    if (!isKnown) open.push(consent);
  }
  if (open.length === 0) return;

  const call = open.map((consent) => briefId(context, consent));
  const outcome = await askPerson(context, call, toQuestion(open));
  const what = open.map((consent) => consent.summary).join(', and to ');
  const path = open[0]?.path;
  if ('pending' in outcome) {
    if (context.dryRun && open[0]) throw lacksConsent({ ...open[0], summary: what });
    const details = { path, ...waitingFor(outcome.pending) };
    throw new PatchbayError('consent_required', `A person must agree to ${what}.`, details);
  }
  if (!('approved' in outcome)) {
    const details = { path, next: { do: 'leave' } } as const;
    throw new PatchbayError('consent_required', `The person declined to ${what}.`, details);
  }
  const { user } = context;
  const writes = open.map((each) =>
    each.lasting
      ? lastingIn(context).write(lastingId(each), true)
      : records(context).write(briefId(context, each), { user }, { ttlMs: BRIEF_MS }),
  );
  await context.store.commit(writes);
}

/** The same for a check or a dry run, which store neither a request nor its answer. */
export async function requireConsentUnstored(context: Context, consent: Consent): Promise<void> {
  const request = draftRequest(context, [briefId(context, consent)], toQuestion([consent]));
  if (own(await context.ask?.(request), 'approved') !== true) throw lacksConsent(consent);
}

/** Adds the bindings that the person has agreed to. */
export async function bindAsConsented(
  context: Context,
  consents: readonly Consent[],
): Promise<void> {
  for (const { bind } of consents) {
    if (bind) await bindCredential(context, bind.credential, bind.binding);
  }
}

/** For a result, so that a model knows that the person was asked. */
export function describeConsents(consents: readonly Consent[]): string[] | undefined {
  if (consents.length === 0) return undefined;
  return consents.map(({ summary }) => `The person agreed to ${summary}.`);
}
