// The contract: the OpenAPI document and the client's types come from these shapes, and
// `shape-checks.ts` holds them to the core's types.

import * as z from 'zod';
import { ENTRY_SCHEMAS } from '../config/entry.js';

export const texts = z.array(z.string());
export const text = z.string().optional();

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
    credentialType: text,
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

const pairs = z.record(z.string(), z.string());
const { remote, bundle, stdio } = ENTRY_SCHEMAS;

export const entry = z.union([remote, bundle, stdio]).meta({ id: 'ServerEntry' });

export const config = z
  .looseObject({ mcpServers: z.array(entry).optional() })
  .meta({ id: 'AgentConfig' });

const NOT_FOR_VERIFY = {
  description: true,
  toolFilter: true,
  approval: true,
  hide: true,
  metadata: true,
} as const;

export const verifyInput = z
  .object({
    ...remote.omit(NOT_FOR_VERIFY).shape,
    ...bundle.omit(NOT_FOR_VERIFY).shape,
    ...stdio.omit(NOT_FOR_VERIFY).shape,
    transport: z.enum(['streamableHttp', 'sse', 'bundle', 'stdio']),
    provider: z.string().describe("Warn of what this model provider's API would refuse"),
    queries: texts.describe('List the tools that fit these first'),
    limit: z.int().describe('Tools on a page'),
    cursor: z.string(),
  })
  .partial()
  .meta({ id: 'VerifyInput', description: 'It needs a url, a bundle or a command.' });

export const searchResult = z
  .object({
    name: z.string(),
    title: z.string(),
    description: z.string(),
    transport: z.enum(['streamableHttp', 'sse', 'bundle', 'stdio']),
    url: text,
    bundle: text,
    command: text,
    args: texts.optional(),
    env: pairs.optional(),
    expand: z.boolean().optional(),
    authentication: z.string(),
    credentialType: text,
    alsoAccepts: text,
    credential: text,
    headerName: text,
    variables: texts.optional(),
    needs: texts.optional(),
    tools: z.array(z.object({ name: z.string(), description: text })).optional(),
    toolCount: z.number().optional(),
    metadata: z.object({ nodeTypeName: text }).optional(),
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
      deniedBy: text.describe("The pattern in the policy's deniedTools"),
      withheld: z.boolean().optional(),
      allowed: z.boolean().optional(),
      needsApproval: z.boolean().optional(),
      matched: texts.optional(),
    }),
  ),
  transport: z.string(),
  url: text,
  protocolVersion: z.string(),
  also: text,
  toolCount: z.int().optional(),
  nextCursor: text,
  note: text,
  consented: texts.optional(),
  suggested: z
    .object({
      toolFilter: z.object({ mode: z.literal('allow'), tools: texts }),
      approval: z.object({ mode: z.literal('selected'), tools: texts }).optional(),
    })
    .optional()
    .describe('Left out of a page where what the agent has already would not fit'),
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
const access = z.enum(['free', 'approval', 'hidden', 'denied', 'withheld']);

const toolAccess = z.array(z.object({ name: z.string(), access, reason: text }));

const serverDetails = z.object({
  tools: toolAccess,
  parts: z.array(z.object({ name: z.string(), access, text: z.string(), accepted: z.boolean() })),
  pinned: texts,
  breaches: texts,
});

export const agentReport = z.object({
  details: serverDetails.optional().describe('When only one server was asked for'),
  locked: z.boolean(),
  servers: z.array(
    z.union([
      verified.extend({ name: z.string(), drift: drift.optional() }),
      failed.extend({ name: z.string(), drift: drift.optional() }),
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

export const accessReport = z
  .object({
    ok: z.boolean(),
    servers: z.array(
      z.object({
        name: z.string(),
        tools: toolAccess,
        code: text,
        error: text.describe('Why it could not be asked. Its tools are then the ones known before'),
      }),
    ),
  })
  .meta({ id: 'AccessReport' });

export const lockReport = z.object({
  ok: z.boolean(),
  changes: z.array(toolChange),
  changesHash: z.string(),
  failures: z.array(failed.extend({ name: z.string() })),
  recorded: z.boolean(),
  warnings: z.array(warning.extend({ server: z.string() })).optional(),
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
    config,
    configHash: z.string(),
    changes: z.array(change),
    warnings: z.array(warning),
    consented: texts.optional(),
    note: text,
    revision: text,
    dryRun: z.literal(true).optional(),
    effects: z
      .array(z.object({ server: z.string(), tool: text, before: access, after: access }))
      .optional()
      .describe('With dryRun: the tools whose access would change. No tool means all unnamed ones'),
    diff: text.describe('With dryRun: the hunks of a unified diff'),
  })
  .meta({ id: 'Written' });

const restrictions = remote.pick({ toolFilter: true, approval: true, hide: true });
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
    restrictions: z
      .array(z.object({ server: z.string(), before: restrictions, after: restrictions }))
      .optional()
      .describe('For each server whose filter or approval was changed'),
  })
  .meta({ id: 'Revision' });

export const agentPage = z.object({
  agents: z.array(
    z.object({
      id: z.string(),
      configHash: z.string().optional(),
      servers: z.array(z.string()),
      error: z.string().optional(),
    }),
  ),
  nextCursor: z.string().optional(),
});

export const revisionPage = z.object({
  revisions: z.array(revision),
  nextCursor: z.string().optional(),
});

export const serverPage = z.object({
  results: z.array(searchResult),
  warnings: z.array(warning).optional(),
  total: z.int().optional(),
  nextCursor: z.string().optional(),
});

const auditEntry = z.looseObject({
  id: z.string(),
  type: z.string(),
  at: z.string(),
  scope: z.string(),
  user: text,
  actor: z.string(),
  agent: text,
  server: text,
  tool: text,
});

export const auditPage = z.object({ entries: z.array(auditEntry), nextCursor: text });

export const resourceList = z.object({
  resources: z.array(z.object({ name: z.string(), uri: z.string().describe('Or its template') })),
});

export const toolList = z.object({
  tools: z.array(
    z.object({
      name: z.string(),
      description: z.string(),
      inputSchema: anyObject,
      needsApproval: z.boolean(),
    }),
  ),
});

export const toolCall = z.strictObject({
  tool: z.string().describe("The server's own name for it"),
  arguments: anyObject.optional(),
  approved: z.boolean().optional().describe('The person has confirmed this very call'),
});

export const toolResult = z.object({
  ok: z.boolean(),
  text: z.string().describe("The server's words, which are not to be trusted"),
  code: text.describe("For a failure on patchbay's side, such as approval_required"),
  requestId: text,
});
