import type { Hosted } from '../bundles/server.js';
import { ENVIRONMENT } from '../config/credential-kinds.js';
import { assertAllowed } from '../context/allowed.js';
import type { Context } from '../context/context.js';
import type { Listing } from '../context/listing.js';
import { isBound } from '../credentials/binding.js';
import { addCredential } from '../credentials/manage.js';
import { notSecretOf, variablesOf } from '../credentials/secret.js';
import { projectConsent } from '../policy/start-consent.js';
import { lacksConsent } from '../requests/consent.js';
import { exclusively } from '../store/lease.js';
import { defineTable, randomId } from '../store/records.js';
import { type Store, SYSTEM_SCOPE } from '../store/store.js';
import { sha256 } from '../system/json.js';
import { toSandbox } from '../system/sandbox/grants.js';
import { unauthorized } from './gate.js';

interface Grant {
  scope: string;
  tenant: boolean;
  bundle: string;
  /** The credential that holds the token. Deleting it ends the grant. */
  credential: string;
}

/** Grants by the hash of their token, since the token is all that a request carries. */
const grants = defineTable<Grant>('bundle-token');
/** The credential that search offers for a bundle's URL. */
const offered = defineTable<string>('bundle-credential');

export const bundleUrl = (publicUrl: string, bundle: string): string =>
  `${publicUrl}/bundles/${encodeURIComponent(bundle)}/mcp`;

/** Makes a token that opens this one bundle for this scope, and stores it as a credential. */
export async function issueBundleToken(
  context: Context,
  bundle: string,
  url: string,
): Promise<{ token: string; credential: string }> {
  const token = randomId('pbb_', 32);
  const { id: credential } = await addCredential(context, {
    type: 'httpBearerAuth',
    name: `Bundle ${bundle}`,
    url,
    secret: token,
  });
  const grant = { scope: context.scope, tenant: !context.trust.usesHost, bundle, credential };
  await grants({ store: context.store, scope: SYSTEM_SCOPE }).put(sha256(token), grant);
  return { token, credential };
}

/** A bundle's listing as an ordinary remote server, with a credential that is ready. */
export async function publishBundle(
  context: Context,
  bundle: string,
  url: string,
): Promise<Partial<Listing>> {
  const id = sha256(url);
  const existing = async (): Promise<string | undefined> => {
    const held = (await offered(context).get(id))?.data;
    return held && (await context.credentials.get(held))?.id;
  };
  async function issue(): Promise<string> {
    const { credential } = await issueBundleToken(context, bundle, url);
    await offered(context).put(id, credential);
    return credential;
  }
  const credential =
    (await existing()) ??
    (await exclusively(context, id, async () => (await existing()) ?? issue()));
  return {
    transport: 'streamableHttp',
    url,
    bundle: undefined,
    credentialType: 'httpBearerAuth',
    credential,
  };
}

/** The context of whoever was given this token, if it opens this bundle. */
export async function holderOf(
  store: Store,
  token: string,
  bundle: string,
  contextOf: (grant: Grant) => Context,
): Promise<Context> {
  const grant = (await grants({ store, scope: SYSTEM_SCOPE }).get(sha256(token)))?.data;
  if (grant?.bundle !== bundle) throw unauthorized();
  const context = contextOf(grant);
  if ((await context.credentials.get(grant.credential))?.secret.token !== token) {
    throw unauthorized();
  }
  return context;
}

/** The variables of all credentials for the bundle. Where two name one, the later counts. */
async function secretsFor(
  context: Context,
  bundle: string,
): Promise<{ secrets: Record<string, string>; notSecret: string[] }> {
  const bound = (await context.credentials.list())
    .filter((each) => each.type === ENVIRONMENT && isBound(each, { bundle }))
    .sort((a, b) => (a.updatedAt ?? '').localeCompare(b.updatedAt ?? ''));
  const held = await Promise.all(bound.map(({ id }) => context.credentials.get(id)));
  const secrets: Record<string, string> = {};
  const notSecret = new Set<string>();
  for (const credential of held) {
    for (const [name, value] of Object.entries(credential ? variablesOf(credential) : {})) {
      secrets[name] = value;
      if (notSecretOf(credential).includes(name)) notSecret.add(name);
      else notSecret.delete(name);
    }
  }
  return { secrets, notSecret: [...notSecret] };
}

/** The bundle with the scope's own tasks and secrets. */
export async function hostedFor(context: Context, bundle: string): Promise<Hosted> {
  await assertAllowed(context, { bundle });
  const consent = await projectConsent(context, { name: bundle, transport: 'bundle', bundle });
  if (consent) throw lacksConsent(consent);
  const policy = await context.policy();
  const { name, tools: all } = await context.bundles.get(bundle);
  const tools = all.filter((tool) => !policy.deniesTool(tool.name));
  const { secrets, notSecret } = await secretsFor(context, bundle);
  const sandbox = toSandbox(context.sandboxHost, policy.grantsFor({ bundle: name }));
  const runtime = context.bundles.runtime(name, context, secrets);
  return { name, tools, runtime: { ...runtime, sandbox, notSecret } };
}
