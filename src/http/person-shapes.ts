// The part of the contract that an end user meets too: credentials, requests, logins and events.
import * as z from 'zod';
import { anyObject, entry, text, texts, warning } from './shapes.js';

const flag = z.boolean().optional();
const binding = z.object({ url: text, bundle: text, command: text, label: text });

export const credential = z
  .object({
    id: z.string(),
    name: z.string(),
    type: z.string(),
    bindings: z.array(binding),
    updatedAt: text,
    personal: z.boolean().optional(),
  })
  .meta({ id: 'Credential' });

export const credentialPage = z.object({
  credentials: z.array(
    credential.extend({
      rejected: z.literal(true).optional().describe('A server refused it when it was last used'),
    }),
  ),
  nextCursor: text,
});

export const credentialOutline = credential.extend({
  names: texts.describe('Of its variables, its headers or its parameter'),
  machineSecret: z
    .enum(['clientSecret', 'privateKey', 'assertion', 'idToken'])
    .optional()
    .describe("For a machine's OAuth client: what a new value replaces"),
});

export const credentialUses = z.object({
  agents: z.array(z.object({ agent: z.string(), servers: texts })),
});

export const requestKind = z.enum(['credential', 'question', 'consent', 'approval', 'elicitation']);

const requestBase = {
  id: z.string(),
  agent: z.string(),
  user: text,
  status: z.enum(['pending', 'answered', 'declined']),
  message: z.string(),
  session: text,
  answeredBy: text,
  answeredAt: text,
  createdAt: z.string(),
  expiresAt: z.string(),
  url: text,
  credentialId: text,
};

export const request = z
  .discriminatedUnion('kind', [
    z
      .object({
        ...requestBase,
        kind: z.literal('credential'),
        credentialType: z.string(),
        serverUrl: text,
        proposed: flag.describe('serverUrl is a guess, to be confirmed'),
        binding: binding.optional(),
        variables: texts.optional(),
        headerName: text,
        purpose: text.describe("The model's words"),
        replace: text,
        login: z
          .object({ failure: text })
          .optional()
          .describe('Its last login, until that expires. Only where one request is read'),
        personal: flag,
        candidates: z.array(
          credential.extend({ agents: z.array(z.string()).optional(), rejected: flag }),
        ),
      })
      .meta({ id: 'CredentialRequest' }),
    z
      .object({
        ...requestBase,
        kind: z.literal('question'),
        options: z.array(z.object({ label: z.string(), value: z.string(), description: text })),
        allowMultiple: flag,
      })
      .meta({ id: 'QuestionRequest' }),
    z
      .object({
        ...requestBase,
        kind: z.literal('consent'),
        items: z.array(
          z.object({
            action: z.enum(['start', 'loosen', 'bind', 'call', 'add', 'pin']),
            message: z.string(),
            entry: entry.optional(),
          }),
        ),
      })
      .meta({ id: 'ConsentRequest' }),
    z
      .object({
        ...requestBase,
        kind: z.literal('approval'),
        server: z.string(),
        tool: z.string(),
        arguments: z.unknown(),
      })
      .meta({ id: 'ApprovalRequest' }),
    z
      .object({
        ...requestBase,
        kind: z.literal('elicitation'),
        server: z.string(),
        schema: anyObject.optional(),
        pageUrl: text,
        tool: text,
        arguments: z.unknown().optional(),
      })
      .meta({ id: 'ElicitationRequest' }),
  ])
  .meta({ id: 'Request' });

const secret = z
  .union([z.string(), anyObject, z.array(z.unknown())])
  .describe("As text, or in n8n's shape for the type");
const warnings = z.array(warning);

export const newCredential = z.object({
  type: z.string(),
  name: text,
  url: text,
  bundle: text,
  secret,
  personal: z.boolean().optional(),
});

export const credentialChange = z.object({
  name: text,
  secret: secret.optional(),
  drop: z.array(z.string()).optional().describe('Variables or headers to take out. Others stay.'),
  merge: z.boolean().optional().describe('Has no effect'),
  verify: z.boolean().optional().describe('false does not try the new value'),
});

export const replacedCredential = credential.extend({ triedAt: text, warnings });

export const removedCredential = z.object({
  agents: z.array(z.string()).optional(),
  revoked: z.boolean(),
  warnings,
});

export const answer = z.object({
  secret: secret.optional(),
  credentialId: text,
  name: text,
  url: text,
  values: z.array(z.string()).optional(),
  content: z.record(z.string(), z.unknown()).optional(),
  approved: z.boolean().optional(),
  skipped: z.boolean().optional(),
});

export const requestLink = z.object({ url: z.string(), expiresAt: z.string() });

export const login = z.object({
  url: text,
  requestId: text,
  credentialId: text,
  name: text,
  scope: text,
  clientId: text,
  clientSecret: text,
  clientMetadataUrl: text,
  authParams: z.record(z.string(), z.string()).optional(),
  resource: z.boolean().optional(),
  issuer: text,
  redirectHost: z.enum(['localhost', '127.0.0.1']).optional(),
  returnTo: text,
  personal: z.boolean().optional(),
});

export const startedLogin = z.object({
  authorizationUrl: z.string(),
  requestId: z.string(),
  warnings: z.array(warning).optional(),
});

const tool = { server: z.string(), tool: z.string() };
const outcome = { ok: z.boolean(), code: text, durationMs: z.number() };
const asked = { requestId: z.string(), kind: z.string(), server: text, tool: text };

function eventOf<Type extends string, Fields extends z.ZodRawShape>(type: Type, fields: Fields) {
  const who = { scope: z.string(), user: text, actor: z.string(), agent: text };
  return z.object({ type: z.literal(type), at: z.string(), ...who }).extend(fields);
}

export const event = z
  .discriminatedUnion('type', [
    eventOf('config.write', { revision: z.string(), configHash: z.string(), servers: texts }),
    eventOf('server.verify', { server: z.string(), ...outcome }),
    eventOf('tool.call', { ...tool, ...outcome }),
    eventOf('tool.approval', { ...tool, approved: z.boolean(), via: z.string() }),
    eventOf('tool.changed', { ...tool, withheld: z.boolean() }),
    eventOf('credential.change', { credentialId: z.string(), change: z.string() }),
    eventOf('pins.record', { tools: z.array(z.object({ ...tool, change: z.string() })) }),
    eventOf('policy.deny', { server: text, tools: texts.optional() }),
    eventOf('request.open', asked),
    eventOf('request.answer', { ...asked, status: z.string() }),
  ])
  .meta({ id: 'Event' });

export const erasedUser = z.object({
  records: z.record(z.string(), z.number()).describe('How many of each kind'),
});
