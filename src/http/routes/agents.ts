import * as z from 'zod';
import { EMPTY_HASH, serverNames } from '../../config/servers.js';
import { asModel } from '../../core.js';
import { explain, PatchbayError } from '../../system/errors.js';
import { createTools, toolNamed } from '../../tools/tools.js';
import { editing } from '../../write/editor.js';
import { isAgentId } from '../agents.js';
import { type Call, paging, route } from '../route.js';
import * as shapes from '../shapes.js';
import {
  agentContext,
  answerWrite,
  existingAgent,
  ifMatch,
  writeOptions,
  writeQuery,
} from './config.js';

async function summaryOf({ agents, scope }: Call, id: string): Promise<object> {
  try {
    const snapshot = await agents.snapshot(scope, id);
    return {
      id,
      configHash: snapshot?.hash,
      servers: serverNames(JSON.parse(snapshot?.text ?? '{}')),
    };
  } catch (error) {
    // One file that does not parse must not hide the others.
    if (!(error instanceof PatchbayError) || error.code === 'store_error') throw error;
    return { id, servers: [], error: explain(error) };
  }
}

const SEARCH_PAGE = 500;

/** The first ids past the cursor that hold the text, in any case. */
async function idsWith(
  { agents, scope }: Call,
  text: string,
  cursor: string | undefined,
  most: number,
): Promise<string[]> {
  if (!text) return agents.list(scope, cursor, most);
  const found: string[] = [];
  let after = cursor;
  do {
    const ids = await agents.list(scope, after, SEARCH_PAGE);
    found.push(...ids.filter((id) => id.toLowerCase().includes(text.toLowerCase())));
    after = ids[SEARCH_PAGE - 1];
  } while (after !== undefined && found.length < most);
  return found.slice(0, most);
}

/** The same for deleted agents. Revisions are kept under a hash, so only the trail has their ids. */
async function deletedIdsWith(
  { agents, scope, core }: Call,
  text: string,
  cursor = '',
): Promise<string[]> {
  const { entries } = await core.audit(scope, { type: 'config.write', limit: 1000 });
  const emptied = entries.flatMap(({ agent, configHash }) =>
    agent && configHash === EMPTY_HASH ? agents.idOf(agent) : [],
  );
  const found: string[] = [];
  for (const id of [...new Set(emptied)].sort()) {
    const fits = isAgentId(id) && id > cursor && id.toLowerCase().includes(text.toLowerCase());
    // A file that does not parse is there all the same.
    if (fits && !(await agents.snapshot(scope, id).catch(() => true))) found.push(id);
  }
  return found;
}

export const agentRoutes = [
  route({
    method: 'get',
    path: '/agents',
    summary: 'List the agents',
    query: paging.extend({
      q: z.string().optional().describe('Part of the id, in any case'),
      deleted: z
        .stringbool()
        .optional()
        .describe('Instead, those deleted in the last 1,000 writes'),
    }),
    responses: {
      200: shapes.agentPage,
    },
    async handle(call) {
      const { limit, cursor, q = '', deleted } = call.query;
      const ids = await (deleted ? deletedIdsWith : idsWith)(call, q.trim(), cursor, limit + 1);
      const agents = await Promise.all(ids.slice(0, limit).map((id) => summaryOf(call, id)));
      return { agents, nextCursor: ids.length > limit ? ids[limit - 1] : undefined };
    },
  }),
  route({
    method: 'get',
    path: '/agents/{id}/revisions',
    summary: "An agent's writes, newest first",
    query: paging,
    responses: {
      200: shapes.revisionPage,
    },
    async handle(call) {
      const { limit, cursor } = call.query;
      const revisions = await editing(agentContext(call)).history({ limit, before: cursor });
      if (revisions.length === 0) await existingAgent(call);
      return {
        revisions,
        nextCursor: revisions.length === limit ? revisions.at(-1)?.id : undefined,
      };
    },
  }),
  route({
    method: 'post',
    path: '/agents/{id}/undo',
    summary: 'Revert a revision, or the last write',
    query: writeQuery,
    headers: ifMatch,
    body: z.object({ revision: z.string().optional() }).optional(),
    responses: { 200: shapes.written },
    async handle(call) {
      const context = agentContext(call);
      const request = { ...writeOptions(call, false), revision: call.body?.revision };
      return answerWrite(context, await editing(context).undo(request));
    },
  }),
  route({
    method: 'post',
    path: '/agents/{id}/verify',
    summary:
      'Verify every server of an agent, and report drift. ' +
      '`accept` takes the present tools as known',
    body: z
      .object({
        accept: z.boolean().optional(),
        server: z.string().optional().describe('Only this one, with its details'),
      })
      .optional(),
    responses: { 200: shapes.agentReport },
    async handle(call) {
      const context = await existingAgent(call);
      // A report that nobody waits for should free its place. An `accept` is a write, and goes on.
      if (!call.body?.accept) context.signal = call.request.signal;
      return editing(context).verify(call.body);
    },
  }),
  route({
    method: 'get',
    path: '/agents/{id}/access',
    summary: 'What may run: each tool as free, approval, hidden, denied or withheld, and why',
    query: z.strictObject({ offline: z.stringbool().optional() }),
    responses: { 200: shapes.accessReport },
    handle: async (call) => editing(await existingAgent(call)).access(call.query),
  }),
  route({
    method: 'post',
    path: '/agents/{id}/lock',
    summary: 'Record the present tools as agreed. A dry run shows what differs',
    // Strict, since a mistyped dryRun must not record.
    query: z.strictObject({ dryRun: z.stringbool().optional() }),
    body: z
      .strictObject({
        server: z.string().optional(),
        tools: z.array(z.string()).optional(),
        dryRun: z.boolean().optional(),
        update: z.boolean().optional().describe('Resolve packages and images anew'),
        acceptOnly: z.boolean().optional().describe('An agent that is not locked stays so'),
        changesHash: z
          .string()
          .optional()
          .describe('From a dry run: record only those very changes'),
      })
      .optional(),
    responses: { 200: shapes.lockReport },
    async handle(call) {
      const dryRun = call.query.dryRun || call.body?.dryRun;
      return editing(await existingAgent(call)).lock({ ...call.body, dryRun });
    },
  }),
  route({
    method: 'post',
    path: '/agents/{id}/check',
    summary:
      'Check the config, the policy and the pins. It changes nothing, and a failure is a 200 too',
    body: z.strictObject({ offline: z.boolean().optional() }).optional(),
    responses: { 200: shapes.checkReport },
    handle: async (call) => editing(await existingAgent(call)).check(call.body),
  }),
  route({
    method: 'post',
    path: '/agents/{id}/tools/{name}',
    summary: "Run one of the six tools with a model's trust. A failure is a 200 too",
    forModels: true,
    body: shapes.anyObject.optional(),
    responses: { 200: shapes.anyObject },
    handle(call) {
      const tools = createTools(asModel(agentContext(call)));
      return toolNamed(tools, call.params.name ?? '').run(call.body);
    },
  }),
];
