import { ENVIRONMENT, kindOf, sameType } from '../config/credential-kinds.js';
import { isTemplate } from '../config/url-template.js';
import type { Caller } from '../context/context.js';
import {
  type Binding,
  type Credential,
  type CredentialInfo,
  infoOf,
} from '../context/credential.js';
import { exclusively } from '../store/lease.js';
import { randomId } from '../store/records.js';
import { ignore } from '../system/async.js';
import { invalidInput, PatchbayError } from '../system/errors.js';
import type { JsonObject } from '../system/json.js';
import { compact, isObject, own } from '../system/json.js';
import { emit } from '../system/report.js';
import { cleanText, quote } from '../system/text.js';
import { isBound, showBinding, urlBinding } from './binding.js';
import { forgetHolders } from './holders.js';
import { mergeSecrets, rotatedClient } from './next-secret.js';
import { assertHasUser, isOwn } from './own.js';
import { personalPrefix } from './owner.js';
import { credentialTypeOf, parseSecret, usesEnvironment } from './secret.js';
import { assertMeantNames, parseVariables, variablesIn } from './variables.js';
import { credentialStates, isRejected } from './vault.js';

const MAX_NAME_CHARS = 128;

export interface NewCredential {
  type: string;
  name?: string;
  /** The server that it is for. */
  url?: string;
  /** For `environment`: the bundle that it is for. Without one, a person binds it on first use. */
  bundle?: string;
  /** As text, or in n8n's shape for the type. */
  secret: unknown;
  /** It belongs to the caller's user. An entry names it as `@user`. */
  personal?: boolean;
}

export function unknownCredential(id: string, path?: string): PatchbayError {
  const next = { do: 'findCredential' } as const;
  const message = `There is no credential with the id ${quote(id)}.`;
  return new PatchbayError('unknown_credential', message, compact({ next, path }));
}

export async function requireCredential(context: Caller, id: string): Promise<Credential> {
  const credential = await context.credentials.get(id);
  if (!credential) throw unknownCredential(id);
  return credential;
}

export function checkedSecret({ trust }: Caller, type: string, input: unknown): JsonObject {
  const secret = parseSecret(type, input);
  const isEmpty = (value: unknown): boolean => typeof value === 'string' && !value.trim();
  if (isObject(secret.variables) && Object.values(secret.variables).every(isEmpty)) {
    throw invalidInput('Every variable is empty.', 'Give at least one value, or decline.');
  }
  if (!trust.usesHost && usesEnvironment(secret)) {
    throw invalidInput(
      'Only the operator can take a secret from an environment variable.',
      'Give the value itself.',
    );
  }
  return secret;
}

function defaultName(type: string, binding: Binding | undefined): string {
  if (!binding) return kindOf(type).label;
  return 'url' in binding ? new URL(binding.url).host : `Secrets for ${showBinding(binding)}`;
}

/** A person chooses a credential by its name, so no two start with the same one. */
async function freeName({ credentials }: Caller, wanted: string): Promise<string> {
  const taken = new Set((await credentials.list()).map(({ name }) => name));
  let name = wanted;
  for (let n = 2; taken.has(name); n++) name = `${wanted} ${n}`;
  return name;
}

function bindingIn({ url, bundle }: NewCredential, type: string): Binding | undefined {
  if (type === ENVIRONMENT && !isTemplate(url ?? '')) return bundle ? { bundle } : undefined;
  return url ? urlBinding(url) : undefined;
}

export async function saveNewCredential(
  context: Caller,
  {
    name,
    type,
    secret,
    personal,
  }: Pick<Credential, 'type' | 'secret' | 'personal'> & { name?: string },
  binding: Binding | undefined,
): Promise<CredentialInfo> {
  if (personal) assertHasUser(context);
  const credential: Credential = {
    id: randomId(personal ? personalPrefix(context) : 'cred_'),
    name: await freeName(
      context,
      cleanText(name ?? '', MAX_NAME_CHARS) || defaultName(type, binding),
    ),
    type,
    bindings: binding ? [binding] : [],
    updatedAt: new Date().toISOString(),
    secret,
  };
  await context.credentials.save(credential);
  emit(context, { type: 'credential.change', credentialId: credential.id, change: 'added' });
  return infoOf(credential);
}

export async function addCredential(
  context: Caller,
  input: NewCredential,
  binding?: Binding,
): Promise<CredentialInfo> {
  const type = credentialTypeOf(input.type);
  const named = bindingIn(input, type);
  const target = binding ?? named;
  if (!target && type !== ENVIRONMENT) {
    throw invalidInput('A credential is bound to one server.', {
      do: 'set',
      to: 'name that server',
      option: 'url',
    });
  }
  return saveNewCredential(
    context,
    {
      name: input.name,
      personal: input.personal,
      type,
      secret: checkedSecret(context, type, input.secret),
    },
    target,
  );
}

/**
 * Every change goes through this lock, so that none can overwrite a token that was refreshed
 * meanwhile.
 */
export function changeCredential(
  context: Caller,
  id: string,
  change: (credential: Credential) => Credential | Promise<Credential>,
): Promise<Credential> {
  return exclusively(context, id, async () => {
    const credential = await requireCredential(context, id);
    const changed = await change(credential);
    if (changed !== credential) await context.credentials.save(changed);
    return changed;
  });
}

/** Gives a credential a value that has already been checked, or one made of the value it holds. */
export async function setSecret(
  context: Caller,
  id: string,
  secret: JsonObject | ((held: Credential) => JsonObject),
): Promise<CredentialInfo> {
  const updatedAt = new Date().toISOString();
  const changed = await changeCredential(context, id, (credential) => ({
    ...credential,
    secret: typeof secret === 'function' ? secret(credential) : secret,
    updatedAt,
  }));
  await credentialStates(context).put(id, null);
  emit(context, { type: 'credential.change', credentialId: id, change: 'replaced' });
  return infoOf(changed);
}

export function nextSecret(
  context: Caller,
  held: Credential,
  input: unknown,
  drop: readonly string[],
): JsonObject {
  if (input === undefined) return mergeSecrets(held, {}, drop);
  const rotated = rotatedClient(held, input);
  const given = held.type === ENVIRONMENT ? parseVariables(input, variablesIn(held.secret)) : input;
  const secret = mergeSecrets(held, checkedSecret(context, held.type, rotated ?? given), drop);
  if (!rotated) return secret;
  // The old token would hide a wrong secret until it expires.
  const gone = { tokens: undefined, assertion: undefined, identityProvider: undefined };
  return compact({ ...held.secret, ...gone, ...secret });
}

/** Replaces the value or the name under the same id, so that no config has to change. */
export async function replaceCredential(
  context: Caller,
  id: string,
  { secret, name, drop = [] }: { secret?: unknown; name?: string; drop?: readonly string[] },
): Promise<CredentialInfo> {
  const before = await requireCredential(context, id);
  let info = infoOf(before);
  if (before.type === ENVIRONMENT && secret !== undefined) {
    const kept = variablesIn(before.secret).filter((each) => !drop.includes(each));
    await assertMeantNames(
      context,
      parseVariables(secret, variablesIn(before.secret)),
      kept,
      before.bindings,
    );
  }
  if (secret !== undefined || drop.length > 0) {
    info = await setSecret(context, id, (held) => nextSecret(context, held, secret, drop));
  }
  const newName = cleanText(name ?? '', MAX_NAME_CHARS);
  if (!newName) return info;
  const renamed = await changeCredential(context, id, (held) => ({ ...held, name: newName }));
  emit(context, { type: 'credential.change', credentialId: id, change: 'renamed' });
  return infoOf(renamed);
}

export async function bindCredential(context: Caller, id: string, binding: Binding): Promise<void> {
  let added = false;
  await changeCredential(context, id, (credential) => {
    added = !isBound(credential, binding);
    return added ? { ...credential, bindings: [...credential.bindings, binding] } : credential;
  });
  if (added) emit(context, { type: 'credential.change', credentialId: id, change: 'bound' });
}

/** Gives what was removed, with its latest tokens, unless that could not be read. */
export async function removeCredential(
  context: Caller,
  id: string,
): Promise<Credential | undefined> {
  // Listed and not read, so that one whose value is damaged can still be removed.
  if (!(await context.credentials.list()).some((each) => each.id === id)) {
    await requireCredential(context, id);
  }
  const removed = await exclusively(context, id, async () => {
    const held = await context.credentials.get(id).catch(ignore);
    await context.credentials.remove(id);
    return held;
  });
  await credentialStates(context).put(id, null);
  await forgetHolders(context, id);
  emit(context, { type: 'credential.change', credentialId: id, change: 'removed' });
  return removed;
}

/** Gives a credential that nothing uses yet the id that a config expects. */
export async function giveId(context: Caller, from: string, id: string): Promise<void> {
  const credential = await requireCredential(context, from);
  try {
    await exclusively(context, id, async () => {
      if (await context.credentials.get(id)) {
        throw invalidInput(`There already is a credential ${quote(id)}.`, 'Replace its value.');
      }
      await context.credentials.save({ ...credential, id });
    });
    emit(context, { type: 'credential.change', credentialId: id, change: 'added' });
  } finally {
    await removeCredential(context, from);
  }
}

/**
 * The id of the one credential that is bound to this very server and was not rejected when last
 * used.
 */
export async function loneCredential(
  context: Caller,
  target: Binding,
  type?: string,
  variables: readonly string[] = [],
  personal = false,
): Promise<string | undefined> {
  const usable: string[] = [];
  for (const credential of await context.credentials.list()) {
    if (!isBound(credential, target) || (type && !sameType(credential.type, type))) continue;
    if (personal && !isOwn(context, credential)) continue;
    const { id } = credential;
    const held =
      variables.length > 0 ? (await requireCredential(context, id)).secret.variables : undefined;
    const complete = variables.every((name) => own(held, name));
    if (complete && !(await isRejected(context, id))) usable.push(id);
  }
  return usable.length === 1 ? usable[0] : undefined;
}
