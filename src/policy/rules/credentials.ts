import { onSameOrigin } from '../../config/entry.js';
import type { Caller } from '../../context/context.js';
import { bindingOf, isBound, sharesOrigin } from '../../credentials/binding.js';
import { unknownCredential } from '../../credentials/manage.js';
import { PatchbayError } from '../../system/errors.js';
import { wordingFor } from '../../system/next-step.js';
import { quote } from '../../system/text.js';
import { bindingConsent } from '../binding-consent.js';
import type { Touched } from '../normalise.js';
import type { Findings, Rule, RuleOptions, Waivers } from '../rule.js';
import { checkEach } from '../rule.js';

/** Whether the operator has said that the credential, which the entry keeps, may move with it. */
function mayFollow({ entry, previous }: Touched, { noVerify, moveCredentials }: Waivers): boolean {
  if (!previous || previous.credential !== entry.credential) return false;
  if (moveCredentials === 'anywhere') return true;
  return onSameOrigin(entry, previous) && Boolean(noVerify || moveCredentials);
}

/** An undo brings back a server whose credential has been deleted since. Nothing can be sent. */
function withoutCredential(context: Caller, touched: Touched): Findings {
  const { name } = touched.entry;
  const gone = `The credential of ${quote(name)} no longer exists`;
  if (!context.trust.waivesRules) {
    const hint = 'Add the server again, with a new credential.';
    throw new PatchbayError('unknown_credential', `${gone}.`, { path: '/credential', hint });
  }
  const way = wordingFor(context).setUp({ server: name });
  const message = `${gone}, so the server was not verified. ${way}`;
  const path = `${touched.path}/credential`;
  return { unverifiable: [touched], warnings: [{ code: 'unknown_credential', path, message }] };
}

async function checkCredential(
  context: Caller,
  touched: Touched,
  waivers: RuleOptions,
): Promise<Findings> {
  const { entry, previous, path } = touched;
  const id = touched.credentialId as string;
  const following = mayFollow(touched, waivers);
  const credential = await context.credentials.get(id);
  // It may live in another vault, such as n8n's or that of another machine.
  if (!credential && following && waivers.noVerify) return {};
  if (!credential && waivers.restoring) return withoutCredential(context, touched);
  if (!credential) throw unknownCredential(id, '/credential');

  const binding = bindingOf(entry);
  const nearby = sharesOrigin(credential, binding);
  const wasBound = previous !== undefined && isBound(credential, bindingOf(previous));
  const follows = (following && (wasBound || nearby)) || (waivers.noVerify && nearby);
  const consent = bindingConsent(
    entry,
    follows ? { ...credential, bindings: [binding] } : credential,
    previous,
  );
  if (consent) return { consents: [{ ...consent, path: `${path}/credential` }] };
  return isBound(credential, binding) ? {} : { bindings: [{ credential: id, binding }] };
}

/** A newly used credential exists, fits `authentication`, and is bound to that server. */
export const credentialsRule: Rule = {
  stage: 'policy',
  check(context, write) {
    // A writer who has no credential for `@user` fails at verification, which says how to get one.
    const using = write.touched.filter(({ credentialId }) => credentialId);
    return checkEach(using, (touched) => checkCredential(context, touched, write));
  },
};
