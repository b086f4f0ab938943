import * as z from 'zod';
import { CREDENTIAL_KINDS } from '../config/credential-kinds.js';
import { EACH_USER } from '../config/entry.js';
import type { Context } from '../context/context.js';
import type { Binding } from '../context/credential.js';
import type { Reply } from '../context/questions.js';
import { loneCredential, requireCredential } from '../credentials/manage.js';
import { idForConfig } from '../credentials/own.js';
import { credentialTypeOf } from '../credentials/secret.js';
import { failureOf } from '../mcp/verify/result.js';
import { isFreeToUse } from '../policy/credential-choice.js';
import { askPerson, isOpen, type Outcome, takeReply } from '../requests/requests.js';
import { ignore } from '../system/async.js';
import { explain } from '../system/errors.js';
import { checkAsWritten, networkFor } from '../system/guard.js';
import { type CredentialNeed, credentialQuestion, ownToReplace } from './credential-question.js';
import { defineBuilderTool, publishedAs } from './define.js';
import { recentServers } from './recent.js';
import { skipped, toPending } from './results.js';

/**
 * What tells one call from another. The purpose is left out, since a model rewords it on each
 * retry. The proposed server counts, so that an answer for one is not taken for another.
 */
const callOf = (need: CredentialNeed, proposedUrl?: string): unknown => [
  'credential',
  { ...need, purpose: undefined },
  proposedUrl,
];

/** An answer to this call that was given while another server, or none, was proposed. */
async function earlierReply(context: Context, need: CredentialNeed): Promise<Reply | undefined> {
  const recent = need.url ? [] : await recentServers(context);
  const urls = recent.flatMap(({ binding }) => ('url' in binding ? binding.url : []));
  for (const url of new Set([undefined, ...urls])) {
    const reply = await takeReply(context, callOf(need, url));
    if (reply) return reply;
  }
  return undefined;
}

/**
 * A person should know this before they hand over a secret. They are still asked, since the agent
 * and the operator reach addresses that a model does not.
 */
async function whyBlocked(context: Context, target?: Binding): Promise<string | undefined> {
  if (!target || !('url' in target)) return undefined;
  return checkAsWritten(new URL(target.url), networkFor(context)).then(
    ignore,
    (error) => `A model cannot verify or add that server: ${explain(error, context.front.model)}`,
  );
}

async function obtain(
  context: Context,
  need: CredentialNeed,
  { question, target }: Awaited<ReturnType<typeof credentialQuestion>>,
): Promise<Outcome> {
  const call = callOf(need, question.proposed ? question.serverUrl : undefined);
  const waiting = (await isOpen(context, call))
    ? await takeReply(context, call)
    : await earlierReply(context, need);
  if (waiting) return waiting;
  const credentialId =
    target && !need.replace
      ? await loneCredential(context, target, need.type, question.variables, question.personal)
      : undefined;
  const isFree =
    credentialId &&
    target &&
    !(await isOpen(context, call)) &&
    (await isFreeToUse(context, credentialId, target));
  return isFree ? { credentialId } : askPerson(context, call, question);
}

export const askCredential = defineBuilderTool({
  name: 'ask_credential',
  description: 'Ask the person for a credential. You get its id, never the secret.',
  input: {
    credentialType: z.string().describe(CREDENTIAL_KINDS.map(({ type }) => type).join(', ')),
    url: z.string().optional().describe("The server's URL"),
    personal: z.boolean().optional().describe('Each person uses their own account'),
    headerName: z.string().max(100).optional().describe('Or the query parameter, if known'),
    purpose: z.string().optional().describe('Why it is needed, for the person'),
    credentialSlot: z.string().max(100).optional().describe('Only for n8n: its key in the result'),
    replace: z.string().optional().describe('The id of a rejected credential'),
    server: publishedAs(
      z.union([z.string(), z.record(z.string(), z.unknown())]),
      z.string().describe('For environment: its name'),
    ).optional(),
    variables: z
      .array(
        z
          .string()
          .refine((name) => /^[A-Za-z_]\w{0,99}$/.test(name), 'It must be the name of a variable'),
      )
      .max(50)
      .optional()
      .describe('For environment'),
  },
  async run({ credentialType, credentialSlot, ...input }, context) {
    const need: CredentialNeed = { ...input, type: credentialTypeOf(credentialType) };
    if (need.replace === EACH_USER) {
      Object.assign(need, { personal: true, replace: await ownToReplace(context, need) });
    }
    const asking = await credentialQuestion(context, need);
    const blocked = await whyBlocked(context, asking.target);
    if (blocked) asking.question.message += `. ${blocked}`;
    const outcome = await obtain(context, need, asking);
    if ('pending' in outcome) {
      const pending = toPending(context, outcome.pending);
      return blocked ? { ...pending, hint: `${pending.hint} ${blocked}` } : pending;
    }
    if (!('credentialId' in outcome))
      return skipped('Leave this server as it is, and tell them what will not work.');
    const { name, bindings, ...credential } = await requireCredential(
      context,
      outcome.credentialId,
    );
    const id = await idForConfig(context, credential.id, asking.target ?? bindings.at(-1));
    return {
      credentialId: id,
      credentialName: name,
      credentials: { [credentialSlot ?? credentialType]: { id, name } },
    };
  },
  fail: failureOf,
});
