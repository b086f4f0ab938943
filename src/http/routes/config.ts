import * as z from 'zod';
import { previewDiff } from '../../config/diff.js';
import type { AgentConfig } from '../../config/schema.js';
import { EMPTY_HASH } from '../../config/servers.js';
import type { StoredOptions } from '../../config/stored.js';
import { assertCanHold } from '../../config/stored.js';
import type { Context } from '../../context/context.js';
import { PatchbayError } from '../../system/errors.js';
import { isMap } from '../../system/json.js';
import { quote } from '../../system/text.js';
import type { EditOptions } from '../../write/editor.js';
import { editing, toWriteOptions } from '../../write/editor.js';
import type { WriteResult } from '../../write/result.js';
import { writeConfig } from '../../write/write.js';
import { checkAgentId } from '../agents.js';
import { json, refusalOf } from '../problem.js';
import { type Call, route } from '../route.js';
import * as shapes from '../shapes.js';

const flag = z.stringbool().optional();
// Strict, since a mistyped dryRun must not write.
export const writeQuery = z.strictObject({
  dryRun: flag,
  noVerify: flag.describe('For the operator only'),
});
export const ifMatch = z.object({
  'If-Match': z.string().optional().describe("The config's ETag"),
});
// Taken as it is: a parsed copy would drop a key such as `__proto__`.
const config = z.unknown().refine(isMap, 'A config must be a JSON object');

const idOf = ({ params }: Call): string => checkAgentId(params.id ?? '');

function unknownAgent(id: string): PatchbayError {
  return new PatchbayError('unknown_agent', `There is no agent ${quote(id)}.`, {
    hint: 'PUT with If-None-Match: * creates one.',
  });
}

export function agentContext(call: Call, options?: StoredOptions): Context {
  return call.context(call.agents.open(call.scope, idOf(call), options));
}

export async function existingAgent(call: Call, options?: StoredOptions): Promise<Context> {
  if (!(await call.agents.snapshot(call.scope, idOf(call)))) throw unknownAgent(idOf(call));
  return agentContext(call, options);
}

export function writeOptions(
  { query, header }: Call<z.output<typeof writeQuery>>,
  required: boolean,
): EditOptions {
  const tag = header('if-match')?.trim();
  if (!tag && required) {
    throw new PatchbayError('precondition_required', 'This write needs If-Match.', {
      hint: 'Send the ETag that GET gave.',
    });
  }
  // A proxy that compresses the reply marks its ETag as weak.
  return {
    ...query,
    baseConfigHash: !tag || tag === '*' ? undefined : tag.replace(/^(W\/)?"|"$/g, ''),
  };
}

export async function answerWrite(
  context: Context,
  result: WriteResult,
  status = 200,
): Promise<Response> {
  if (!result.ok) return refusalOf(result);
  if (result.dryRun) {
    return json({ ...result, diff: await previewDiff(context.config, result.config) });
  }
  return json(result, status, { etag: `"${result.configHash}"` });
}

const path = '/agents/{id}/config';

export const configRoutes = [
  route({
    method: 'get',
    path,
    summary: "Read an agent's config. The ETag is its hash",
    responses: { 200: shapes.config, 304: null },
    async handle(call) {
      const snapshot = await call.agents.snapshot(call.scope, idOf(call));
      if (!snapshot) throw unknownAgent(idOf(call));
      const headers = {
        etag: `"${snapshot.hash}"`,
        'content-type': 'application/json',
        'cache-control': 'no-store',
      };
      const unchanged = call.header('if-none-match')?.includes(headers.etag);
      return new Response(unchanged ? null : snapshot.text, {
        status: unchanged ? 304 : 200,
        headers,
      });
    },
  }),
  route({
    method: 'put',
    path,
    summary:
      'Create an agent (If-None-Match: *), or replace its config (If-Match), under the write rules',
    query: writeQuery,
    headers: ifMatch.extend({ 'If-None-Match': z.literal('*').optional() }),
    body: config,
    publishedBody: shapes.config,
    responses: { 200: shapes.written, 201: shapes.written },
    async handle(call) {
      const creating = call.header('if-none-match')?.trim() === '*';
      const options = toWriteOptions(writeOptions(call, !creating));
      const context = creating ? agentContext(call) : await existingAgent(call);
      assertCanHold(context.config, call.body);
      if (creating && (await context.config.read())) {
        throw new PatchbayError('stale_hash', `The agent ${quote(idOf(call))} exists already.`, {
          hint: 'Replace it with If-Match.',
        });
      }
      const creation = creating && { baseHash: EMPTY_HASH, always: true };
      const result = await writeConfig(context, () => structuredClone(call.body as AgentConfig), {
        ...options,
        ...creation,
      });
      return answerWrite(context, result, creating ? 201 : 200);
    },
  }),
  route({
    method: 'patch',
    path,
    summary: 'Apply a JSON Patch, whole or not at all. It needs If-Match',
    query: writeQuery,
    headers: ifMatch,
    mediaType: 'application/json-patch+json',
    // The write rules check it, and say more than a schema could.
    body: z.unknown(),
    publishedBody: z.array(shapes.operation),
    responses: { 200: shapes.written },
    async handle(call) {
      const options = writeOptions(call, true);
      // A write that such a hash lets through has found its agent, which saves a read.
      const namesContent = options.baseConfigHash && options.baseConfigHash !== EMPTY_HASH;
      const context = namesContent ? agentContext(call) : await existingAgent(call);
      const result = await editing(context).patch(call.text, options);
      if (namesContent && !result.ok) await existingAgent(call);
      return answerWrite(context, result);
    },
  }),
  route({
    method: 'delete',
    path,
    summary: 'Delete an agent. Its history stays, so undo brings it back',
    query: writeQuery,
    headers: ifMatch,
    responses: { 200: shapes.written, 204: null },
    async handle(call) {
      const options = {
        ...toWriteOptions(writeOptions(call, false)),
        always: true,
        note: 'delete',
      };
      const context = await existingAgent(call, { remove: true });
      const result = await writeConfig(context, () => ({}), options);
      return result.ok && !result.dryRun
        ? new Response(null, { status: 204 })
        : answerWrite(context, result);
    },
  }),
];
