import { ENVIRONMENT, sameType, typeFor } from '../config/credential-kinds.js';
import type { ServerEntry } from '../config/entry.js';
import { EACH_USER, isRemote } from '../config/entry.js';
import { isTemplate } from '../config/url-template.js';
import type { Caller } from '../context/context.js';
import type { Binding, CredentialInfo } from '../context/credential.js';
import { isPersonal } from '../context/credential.js';
import { DEFAULT_SCOPE } from '../store/store.js';
import type { ErrorDetails } from '../system/errors.js';
import { invalidInput, PatchbayError } from '../system/errors.js';
import { quote } from '../system/text.js';
import { bindingOf, isBound } from './binding.js';
import { isRejected } from './vault.js';

// What `@user` stands for.

/** The home's credentials are its owner's. In a tenant's scope, nobody owns the shared ones. */
export function ownsHome({ scope, user }: Caller): boolean {
  return user === undefined && scope === DEFAULT_SCOPE;
}

export function assertHasUser(caller: Caller): void {
  if (caller.user !== undefined || ownsHome(caller)) return;
  throw invalidInput(
    'A personal credential needs a user.',
    'The host must give one beside the scope.',
  );
}

/** Whether `@user` may stand for this credential. For a named user it is never a shared one. */
export function isOwn(caller: Caller, { id }: { id: string }): boolean {
  return isPersonal(id) || ownsHome(caller);
}

/** The type of credential that an entry takes, where it says. */
export function typeWantedBy(entry: ServerEntry): string | undefined {
  if (!isRemote(entry) || isTemplate(entry.url)) return ENVIRONMENT;
  return entry.authentication && typeFor(entry.authentication);
}

/** The caller's own credential for this server: one that works before any other, then the newest. */
export async function findOwn(
  caller: Caller,
  target: Binding,
  type?: string,
): Promise<CredentialInfo | undefined> {
  const fits = (each: CredentialInfo): boolean =>
    isOwn(caller, each) && isBound(each, target) && (!type || sameType(each.type, type));
  const own = (await caller.credentials.list()).filter(fits);
  if (own.length < 2) return own[0];
  const order = ({ id, updatedAt = '' }: CredentialInfo): string =>
    `${Number(isPersonal(id))}${updatedAt}`;
  own.sort((a, b) => order(b).localeCompare(order(a)));
  for (const each of own) if (!(await isRejected(caller, each.id))) return each;
  return own[0];
}

/** The id that an entry's `credential` stands for. `undefined` also for an `@user` who has none. */
export async function credentialIdOf(
  caller: Caller,
  entry: ServerEntry,
): Promise<string | undefined> {
  if (entry.credential !== EACH_USER) return entry.credential;
  return (await findOwn(caller, bindingOf(entry), typeWantedBy(entry)))?.id;
}

export function lacksOwn(entry: ServerEntry, details: ErrorDetails): PatchbayError {
  const message = `${quote(entry.name)} takes each person's own credential, and this person has none.`;
  return new PatchbayError('auth_required', message, {
    credentialType: typeWantedBy(entry),
    ...details,
  });
}

/** The entry with the caller's own credential in place of `@user`. */
export async function withOwnCredential<Entry extends ServerEntry>(
  caller: Caller,
  entry: Entry,
): Promise<Entry> {
  if (entry.credential !== EACH_USER) return entry;
  const credential = await credentialIdOf(caller, entry);
  if (credential) return { ...entry, credential };
  const inProject = caller.projectRoot !== undefined;
  throw lacksOwn(entry, { next: { do: 'addOwnCredential', server: entry.name, inProject } });
}

/**
 * How a config should name a credential. A project's file says `@user`, so that it works for every
 * teammate, unless that would mean another of this home's credentials.
 */
export async function idForConfig(
  caller: Caller,
  id: string,
  target: Binding | undefined,
): Promise<string> {
  if (isPersonal(id)) return EACH_USER;
  if (!caller.projectRoot || !target) return id;
  return (await findOwn(caller, target))?.id === id ? EACH_USER : id;
}
