import { secretsIn } from '../config/mask.js';
import { type AgentConfig, type Fault, isRemote, type ServerEntry } from '../config/schema.js';
import { connectionKey, serversOf } from '../config/servers.js';
import { bindingOf, isBound, sharesOrigin } from '../credentials/binding.js';
import type { Binding } from '../credentials/credential.js';
import { requireCredential } from '../credentials/manage.js';
import { isOffered } from '../registry/search.js';
import type { Consent } from '../requests/consent.js';
import { PatchbayError, type Warning } from '../system/errors.js';
import { own } from '../system/json.js';
import { quote } from '../system/text.js';
import { bindingConsent, commandConsents, withAuthentication } from './permit.js';
import { type Context, Refusal, toFault } from './refusal.js';
import { looseningConsents } from './restrictions.js';
import { type Touched, validEntries } from './shape.js';

/** What only the operator may ask for. */
export interface Waivers {
  /** Waives rules 3 and 4, and rule 5 for a credential that stays with its origin. */
  noVerify?: boolean;
  /** Lets a credential's binding follow its server: within the origin, or to any. */
  moveCredentials?: 'origin' | 'anywhere';
}

export interface Permissions {
  consents: Consent[];
  /** To be added if the write goes through. */
  bindings: { credential: string; binding: Binding }[];
}

const originOf = (entry: ServerEntry | undefined): string | undefined =>
  entry && isRemote(entry) ? new URL(entry.url).origin : undefined;

export function connectionChanged({ entry, previous }: Touched): boolean {
  return (
    !previous ||
    connectionKey(previous) !== connectionKey(entry) ||
    own(previous, 'authentication') !== own(entry, 'authentication')
  );
}

/** Rule 5. Also writes the `authentication` that follows from the credential's type into the entry. */
async function checkCredential(
  context: Context,
  touched: Touched,
  waivers: Waivers,
  permissions: Permissions,
): Promise<void> {
  const { entry, previous, path } = touched;
  const id = entry.credential;
  if (!id) return;
  const kept = previous?.credential === id;
  const sameOrigin =
    kept && originOf(entry) !== undefined && originOf(entry) === originOf(previous);
  const mayFollow =
    kept &&
    (waivers.moveCredentials === 'anywhere' ||
      (sameOrigin && Boolean(waivers.noVerify || waivers.moveCredentials)));
  // The credential may live in another vault, such as n8n's or that of another machine.
  if (waivers.noVerify && mayFollow && !(await context.credentials.get(id))) return;

  const credential = await requireCredential(context, id).catch((error) => {
    throw error instanceof PatchbayError
      ? new PatchbayError(error.code, error.message, { ...error.details, path: '/credential' })
      : error;
  });
  touched.entry = withAuthentication(entry, credential);
  if (touched.entry !== entry) touched.raw.authentication = own(touched.entry, 'authentication');
  const binding = bindingOf(entry);
  const follows =
    (mayFollow &&
      previous &&
      (isBound(credential, bindingOf(previous)) || sharesOrigin(credential, binding))) ||
    (waivers.noVerify && sharesOrigin(credential, binding));
  const consent = bindingConsent(
    entry,
    follows ? { ...credential, bindings: [binding] } : credential,
  );
  if (consent) permissions.consents.push({ ...consent, path: `${path}/credential` });
  else if (!isBound(credential, binding)) permissions.bindings.push({ credential: id, binding });
}

/** Rule 6. */
async function checkMetadata(
  context: Context,
  { entry, previous }: Touched,
  moving: boolean,
): Promise<void> {
  const nodeTypeName = entry.metadata?.nodeTypeName;
  if (nodeTypeName === undefined) return;
  const sameServer =
    own(previous, 'url') === own(entry, 'url') ||
    (moving && originOf(previous) === originOf(entry));
  if (
    (sameServer && previous?.metadata?.nodeTypeName === nodeTypeName) ||
    (await isOffered(context, entry, nodeTypeName))
  )
    return;
  throw new PatchbayError(
    'unknown_node_type',
    `No search result gives the nodeTypeName ${quote(nodeTypeName)} for this server.`,
    {
      path: '/metadata/nodeTypeName',
      hint: 'Copy metadata only from its search result, and otherwise leave it out.',
    },
  );
}

/** Rules 5 and 6, and the trust rules. Gives the consents that the write needs. `restoring` is for an undo. */
export async function checkPolicy(
  context: Context,
  before: AgentConfig,
  touched: Touched[],
  options: Waivers & { restoring?: boolean },
  warnings: Warning[],
): Promise<Permissions> {
  const permissions: Permissions = { consents: [], bindings: [] };
  const configured = context.trust.model ? validEntries(before) : [];
  const errors: Fault[] = [];
  for (const each of touched) {
    try {
      if (connectionChanged(each)) {
        permissions.consents.push(
          ...commandConsents(context, each.entry, configured).map((consent) => ({
            ...consent,
            path: each.path,
          })),
        );
        await checkCredential(context, each, options, permissions);
        if (secretsIn({ ...each.entry, env: undefined }).length > 0) {
          warnings.push({
            code: 'secret_in_config',
            path: each.path,
            message: `${quote(each.entry.name)} seems to hold a secret. A credential would keep it out of the config.`,
          });
        }
      }
      if (!options.restoring) await checkMetadata(context, each, !context.trust.model);
    } catch (error) {
      errors.push(toFault(error, each.path));
    }
  }
  if (errors.length > 0) throw new Refusal('policy', errors);
  if (context.trust.model)
    permissions.consents.push(...(await looseningConsents(context, touched, serversOf(before))));
  return permissions;
}
