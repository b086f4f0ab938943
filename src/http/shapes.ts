// The shapes of the API's replies, for the OpenAPI document. A test checks real replies against
// them.
import * as z from 'zod';

const texts = z.array(z.string());
const text = z.string().optional();

export const anyObject = z.record(z.string(), z.unknown());
export const warning = z
  .object({
    code: z.string(),
    message: z.string(),
    tool: text,
    tools: z.array(z.string()).optional(),
    path: text,
  })
  .meta({ id: 'Warning' });
const fault = z.object({ path: z.string(), code: z.string(), message: z.string() });

export const problem = z
  .object({
    title: z.string(),
    status: z.int(),
    code: z.string(),
    detail: z.string(),
    hint: text,
    requestId: text,
    stage: z.enum(['parse', 'stale', 'patch', 'schema', 'policy', 'verify']).optional(),
    errors: z.array(fault).optional(),
  })
  .meta({ id: 'Problem' });

export const operation = z
  .object({
    op: z.enum(['add', 'remove', 'replace', 'move', 'copy', 'test']),
    path: z.string(),
    from: text,
    value: z.unknown().optional(),
  })
  .meta({ id: 'PatchOperation' });

export const searchResult = z
  .object({
    name: z.string(),
    title: z.string(),
    description: z.string(),
    transport: z.string(),
    url: text,
    bundle: text,
    command: text,
    args: texts.optional(),
    env: z.record(z.string(), z.string()).optional(),
    authentication: z.string(),
    credentialType: text,
    alsoAccepts: text,
    credential: text,
    headerName: text,
    variables: texts.optional(),
    needs: texts.optional(),
    tools: z.array(z.object({ name: z.string(), description: text })),
    toolCount: z.number().optional(),
    metadata: z.object({ nodeTypeName: z.string() }).optional(),
    source: z.string(),
    publisher: text,
  })
  .meta({ id: 'SearchResult' });

const verified = z.object({
  ok: z.literal(true),
  tools: z.array(
    z.object({
      name: z.string(),
      description: z.string(),
      readOnly: z.boolean().optional(),
      destructive: z.boolean().optional(),
      denied: z.boolean().optional(),
      allowed: z.boolean().optional(),
      needsApproval: z.boolean().optional(),
    }),
  ),
  transport: z.string(),
  url: text,
  protocolVersion: z.string(),
  toolCount: z.int().optional(),
  nextCursor: text,
  note: text,
  consented: texts.optional(),
  suggested: z.object({
    toolFilter: z.object({ mode: z.literal('allow'), tools: texts }),
    approval: z.object({ mode: z.literal('selected'), tools: texts }).optional(),
  }),
  warnings: z.array(warning),
});
const failed = z.object({
  ok: z.literal(false),
  error: z.string(),
  code: z.string(),
  hint: z.string(),
  status: z.int().optional(),
  requestId: text,
  credentialType: text,
});
export const verifyResult = z.union([verified, failed]).meta({ id: 'VerifyResult' });

const drift = z.object({
  added: texts,
  removed: texts,
  changed: z.array(z.object({ name: z.string(), what: texts })),
  unmatched: texts,
  withheld: texts.optional(),
});
export const agentReport = z.object({
  servers: z.array(
    z.union([
      verified.extend({ name: z.string(), drift: drift.optional() }),
      failed.extend({ name: z.string() }),
    ]),
  ),
  patch: z.array(operation).optional(),
  warnings: z.array(warning).optional(),
});

const toolChange = z
  .object({
    server: z.string(),
    tool: z.string(),
    type: z.enum(['added', 'changed', 'dropped']),
    facts: texts,
    texts: z.array(z.object({ field: z.string(), old: text, new: text, marked: z.string() })),
  })
  .meta({ id: 'ToolChange' });

export const lockReport = z.object({
  ok: z.boolean(),
  changes: z.array(toolChange),
  changesHash: z.string(),
  failures: z.array(failed.extend({ name: z.string() })),
  recorded: z.boolean(),
});

export const checkReport = z.object({
  ok: z.boolean(),
  findings: z.array(
    z.object({
      code: z.string(),
      server: text,
      tool: text,
      message: z.string(),
      warning: z.literal(true).optional(),
      change: toolChange.optional(),
    }),
  ),
});

const change = z.object({
  type: z.enum(['added', 'removed', 'changed', 'renamed']),
  from: text,
  name: text,
  path: z.string(),
  fields: texts.optional(),
});
export const written = z
  .object({
    ok: z.literal(true),
    config: anyObject,
    configHash: z.string(),
    changes: z.array(change),
    warnings: z.array(warning),
    consented: texts.optional(),
    revision: text,
    dryRun: z.literal(true).optional(),
    diff: text.describe('With dryRun: the hunks of a unified diff'),
  })
  .meta({ id: 'Written' });

export const revision = z
  .object({
    id: z.string(),
    at: z.string(),
    actor: z.string(),
    note: text,
    run: text,
    undoes: text,
    beforeHash: z.string(),
    afterHash: z.string(),
    changes: z.array(change),
    diff: z.string(),
  })
  .meta({ id: 'Revision' });

export const credential = z
  .object({
    id: z.string(),
    name: z.string(),
    type: z.string(),
    bindings: z.array(z.object({ url: text, bundle: text, command: text, label: text })),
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

export const credentialUses = z.object({
  agents: z.array(z.object({ agent: z.string(), servers: texts })),
});

export const requestKind = z.enum(['credential', 'question', 'consent', 'approval', 'elicitation']);

export const request = z
  .looseObject({
    id: z.string(),
    agent: z.string(),
    kind: requestKind,
    status: z.enum(['pending', 'answered', 'declined']),
    message: z.string(),
    createdAt: z.string(),
    expiresAt: z.string(),
    url: text,
    credentialId: text,
    credentialType: text,
    serverUrl: text,
    candidates: z.array(credential).optional(),
    options: z
      .array(z.object({ label: z.string(), value: z.string(), description: text }))
      .optional(),
  })
  .meta({ id: 'Request' });
