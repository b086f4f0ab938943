// A pull can move a pin, so a project's lock file is no consent to the code that it names.

import { hashFiles } from '../code/files.js';
import type { ServerEntry } from '../config/entry.js';
import type { CodePin } from '../config/launcher.js';
import type { App, Context } from '../context/context.js';
import type { Consent } from '../requests/consent.js';
import { consentWrites, hasConsent } from '../requests/consent.js';
import { defineTable } from '../store/records.js';
import { SYSTEM_SCOPE } from '../store/store.js';
import { fingerprint, sameJson } from '../system/json.js';
import { quote } from '../system/text.js';
import { codeChange } from './pins/code-change.js';
import { codeAmong } from './pins/code-pins.js';
import type { LockEdit } from './pins/lock.js';
import { EMPTY_LOCK } from './pins/lock.js';
import { committedLock, editPins, readPinsToLock } from './pins/lock-store.js';
import { describeChange } from './pins/tool-change.js';

/** What this home last agreed to, for showing what has moved since. */
const agreed = defineTable<CodePin>('agreed-code');
const agreedIn = ({ store }: App) => agreed({ store, scope: SYSTEM_SCOPE });
const idOf = ({ projectRoot }: App, server: string): string => fingerprint([projectRoot, server]);
const subjectOf = ({ projectRoot }: App, code: CodePin): unknown => [
  projectRoot,
  'code',
  fingerprint(code),
];

/** In words, and with a line break before them. */
export async function movedSinceAgreed(
  app: App,
  server: string,
  code: CodePin | undefined,
): Promise<string> {
  const was = (await agreedIn(app).get(idOf(app, server)))?.data;
  const change = code && codeChange(server, was, code, app);
  return change
    ? `\n${describeChange(change)
        .replace(/^.*?": /, '')
        .replace(/^/gm, '  ')}`
    : '';
}

function consentTo(app: App, server: string, code: CodePin): Consent {
  const what = `the code that the lock file now pins for ${quote(server)}`;
  return {
    action: 'start',
    subject: subjectOf(app, code),
    summary: `run ${what}`,
    message: `Run ${what}?`,
    lasting: true,
  };
}

/** The consent that the pinned code of a project's command still needs. A bundle's is to its files. */
export async function codeConsent(
  context: Context,
  entry: ServerEntry,
): Promise<Consent | undefined> {
  if (!context.projectRoot || entry.transport !== 'stdio' || context.code) return undefined;
  const { pin } = await context.codePins.find(context, entry);
  const committed = pin && (await committedLock(context));
  if (!pin || !committed || !codeAmong(committed.servers.values(), entry, pin.for))
    return undefined;
  const consent = consentTo(context, entry.name, pin);
  if (await hasConsent(context, consent)) return undefined;
  await hashFiles(context, entry, true);
  return {
    ...consent,
    message: consent.message + (await movedSinceAgreed(context, entry.name, pin)),
  };
}

/** For code that a person here has pinned, or has said yes to. */
export async function noteAgreedCode(
  context: Context,
  server: string,
  code: CodePin | undefined,
): Promise<void> {
  if (!context.projectRoot || !code) return;
  const consent = consentWrites(context, [consentTo(context, server, code)]);
  await context.store.commit([...consent, agreedIn(context).write(idOf(context, server), code)]);
}

/** Changes the pins. Code that is new in them has been chosen here, so it needs no further consent. */
export async function recordPins(
  context: Context,
  edit: LockEdit,
  entries?: readonly ServerEntry[],
): Promise<void> {
  const before = context.projectRoot
    ? (await readPinsToLock(context, entries ?? [])).lock
    : EMPTY_LOCK;
  await editPins(context, edit, entries);
  const known = [...before.servers.values()].map(({ code }) => code);
  for (const [name, pinned] of edit.servers) {
    if (!known.some((code) => sameJson(code, pinned?.code)))
      await noteAgreedCode(context, name, pinned?.code);
  }
}
