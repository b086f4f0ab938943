import { ENVIRONMENT, sameType } from '../config/credential-kinds.js';
import { EACH_USER } from '../config/entry.js';
import { requireEntry, validEntries } from '../config/servers.js';
import { isTemplate } from '../config/url-template.js';
import type { Context } from '../context/context.js';
import type { Binding, CredentialInfo } from '../context/credential.js';
import { isPersonal } from '../context/credential.js';
import type { CredentialQuestion } from '../context/questions.js';
import {
  bindingOf,
  isBound,
  sharesOrigin,
  showBinding,
  unmaskedUrl,
  urlBinding,
} from '../credentials/binding.js';
import { requireCredential } from '../credentials/manage.js';
import { assertHasUser, findOwn, isOwn } from '../credentials/own.js';
import { asCandidate } from '../credentials/usage.js';
import { declaredVariables } from '../credentials/variables.js';
import { isRejected } from '../credentials/vault.js';
import { serverOfType } from '../registry/search.js';
import { invalidInput } from '../system/errors.js';
import { compact, type JsonObject, sameJson } from '../system/json.js';
import { holdsMask } from '../system/mask.js';
import { cleanText, quote } from '../system/text.js';
import { toCandidate } from './candidate.js';
import { recentServers, type Seen } from './recent.js';

const PURPOSE_CHARS = 300;

export interface CredentialNeed {
  type: string;
  url?: string;
  purpose?: string;
  headerName?: string;
  personal?: boolean;
  replace?: string;
  server?: string | JsonObject;
  variables?: string[];
}

/**
 * The bundle or the command that an `environment` credential is for. Unknown for a command not seen
 * yet.
 */
async function programOf(
  context: Context,
  server: CredentialNeed['server'],
  recent: Seen[],
): Promise<Binding | undefined> {
  if (server === undefined) {
    throw invalidInput(
      'An environment credential needs "server".',
      "Give the bundle's or the server's name.",
    );
  }
  if (typeof server !== 'string') return bindingOf(requireEntry(toCandidate(server)));
  const seen = recent.find(({ name, binding }) => name === server && !('url' in binding))?.binding;
  const configured = validEntries((await context.config.read()) ?? {}).find(
    ({ name }) => name === server,
  );
  const bundle =
    (await context.bundles.stamp(server)) === undefined ? undefined : { bundle: server };
  const binding = seen ?? (configured && bindingOf(configured)) ?? bundle;
  if (binding && 'url' in binding && !isTemplate(binding.url)) {
    throw invalidInput(`${quote(server)} is a remote server, and takes no variables.`);
  }
  return binding;
}

/** A model sees a configured server's URL only with its keys masked. */
async function bindingMeantBy({ config }: Context, url: string): Promise<{ url: string }> {
  const entries = holdsMask(url) ? validEntries((await config.read()) ?? {}) : [];
  return urlBinding(unmaskedUrl(url, entries.map(bindingOf)));
}

/** Where the credential is to go, and whether that is only our guess. */
async function targetOf(
  context: Context,
  need: CredentialNeed,
  recent: Seen[],
): Promise<{ binding?: Binding; proposed?: true }> {
  if (need.replace) {
    const given = need.url === undefined ? undefined : urlBinding(need.url);
    const old = await requireCredential(context, need.replace);
    if (!sameType(old.type, need.type)) {
      throw invalidInput(`The credential to replace is of type ${old.type}.`, 'Ask for that type.');
    }
    // A new value goes where the old one went, whatever the model says.
    return { binding: given && isBound(old, given) ? given : old.bindings[0] };
  }
  const given = need.url === undefined ? undefined : await bindingMeantBy(context, need.url);
  if (need.type === ENVIRONMENT && given && isTemplate(given.url)) return { binding: given };
  if (need.type === ENVIRONMENT) return { binding: await programOf(context, need.server, recent) };
  const url = given?.url ?? (await serverOfType(context, need.type))?.url;
  if (url) return { binding: urlBinding(url) };
  const remote = recent.filter(({ binding }) => 'url' in binding);
  const fitting = remote.find(
    ({ credentialType }) => credentialType === undefined || sameType(credentialType, need.type),
  );
  const binding = (fitting ?? remote[0])?.binding;
  return { binding, proposed: binding && true };
}

function subjectOf({ replace, type, personal }: CredentialNeed): string {
  if (replace) return 'A new value for a rejected credential';
  if (personal) return type === ENVIRONMENT ? 'Your own secret variables' : 'Your own credential';
  return type === ENVIRONMENT ? 'Secret variables' : 'A credential';
}

function placeOf({ server }: CredentialNeed, binding: Binding | undefined): string {
  if (binding) return showBinding(binding);
  return typeof server === 'string' ? quote(server) : 'a server';
}

/** So it is for a server that the config already gives to each person as themselves. */
async function wantsPersonal(
  context: Context,
  need: CredentialNeed,
  binding: Binding | undefined,
): Promise<boolean> {
  if (need.replace) return isPersonal(need.replace);
  if (need.personal) assertHasUser(context);
  if (need.personal !== undefined || !binding || context.user === undefined)
    return need.personal === true;
  const entries = validEntries((await context.config.read()) ?? {});
  return entries.some(
    (entry) => entry.credential === EACH_USER && sameJson(bindingOf(entry), binding),
  );
}

/** A teammate's model cannot know the names, but the entry may. */
async function configuredVariables({ config }: Context, { type, server }: CredentialNeed) {
  if (type !== ENVIRONMENT || typeof server !== 'string') return undefined;
  const entry = validEntries((await config.read()) ?? {}).find(({ name }) => name === server);
  const names = entry ? declaredVariables(entry) : [];
  return names.length > 0 ? names : undefined;
}

/** The id that `replace: "@user"` means. */
export async function ownToReplace(
  context: Context,
  need: CredentialNeed,
): Promise<string | undefined> {
  const { binding } = await targetOf(
    context,
    { ...need, replace: undefined },
    await recentServers(context),
  );
  return binding && (await findOwn(context, binding, need.type))?.id;
}

/** What to ask the person, from what a model said and what it was looking at. */
export async function credentialQuestion(
  context: Context,
  need: CredentialNeed,
): Promise<{ question: CredentialQuestion; target?: Binding }> {
  const recent = await recentServers(context);
  const { binding, proposed } = await targetOf(context, need, recent);
  // A new value goes to every agent that uses the id, so only one that has failed gets one.
  const replace =
    need.replace && (await isRejected(context, need.replace)) ? need.replace : undefined;
  const personal = (await wantsPersonal(context, need, binding)) || undefined;
  const facts = recent.filter((seen) => sameJson(seen.binding, binding));
  const serverUrl = binding && 'url' in binding ? binding.url : undefined;
  // A credential for another origin is not offered: one click would send its secret here.
  const fits = (credential: CredentialInfo): boolean =>
    sameType(credential.type, need.type) &&
    (!personal || isOwn(context, credential)) &&
    (!binding || !serverUrl || sharesOrigin(credential, binding));
  const what = subjectOf({ ...need, replace, personal });
  const place = placeOf(need, binding);
  const variables =
    need.variables ??
    facts.find((seen) => seen.variables)?.variables ??
    (await configuredVariables(context, need));
  const question: CredentialQuestion = compact({
    kind: 'credential',
    message: `${what} (${variables?.join(', ') || need.type}) for ${place}`,
    credentialType: need.type,
    serverUrl,
    proposed,
    binding: serverUrl ? undefined : binding,
    variables,
    headerName:
      (need.headerName && cleanText(need.headerName, 100)) ||
      facts.find((seen) => seen.headerName)?.headerName,
    purpose: need.purpose && cleanText(need.purpose, PURPOSE_CHARS),
    replace,
    personal,
    candidates: await Promise.all(
      (await context.credentials.list()).filter(fits).map((each) => asCandidate(context, each)),
    ),
  });
  return { question, target: proposed ? undefined : binding };
}
