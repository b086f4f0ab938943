import * as z from 'zod';
import { infoOf } from '../../context/credential.js';
import { withMaskedBindings } from '../../credentials/binding.js';
import { addCredential, requireCredential, unknownCredential } from '../../credentials/manage.js';
import { outlineOf } from '../../credentials/next-secret.js';
import { agentsIn, removeAndRevoke, usesOf } from '../../credentials/usage.js';
import { isRejected } from '../../credentials/vault.js';
import { replaceAndTry } from '../../policy/replace-credential.js';
import * as shapes from '../person-shapes.js';
import { json } from '../problem.js';
import { type Call, pageSize, paging, route } from '../route.js';

/** More would not fit the header limits of common proxies. */
const MOST_IN_HEADER = 10;

async function remove(call: Call<{ report?: string }>): Promise<unknown> {
  const caller = call.context();
  const others = await call.agents.outsideStore(call.scope);
  const removed = await removeAndRevoke(caller, call.params.id ?? '', others);
  // An end user cannot list agents, so this must not be a way to.
  const agents = caller.user === undefined ? removed.agents : undefined;
  if (call.query.report === 'true') return { ...removed, agents };
  // Clients rely on the 204, which can have no body.
  const named = agents?.slice(0, MOST_IN_HEADER).map(encodeURIComponent).join(', ');
  return new Response(null, { status: 204, headers: named ? { 'patchbay-used-by': named } : {} });
}

async function list({ context, query }: Call<{ limit?: number; cursor?: string }>) {
  const caller = context();
  const { limit, cursor } = query;
  const all = await caller.credentials.list();
  // A host's vault may list in any order, and pages need a fixed one.
  const rest =
    limit === undefined && cursor === undefined
      ? all
      : all.filter(({ id }) => id > (cursor ?? '')).sort((a, b) => (a.id < b.id ? -1 : 1));
  const page = rest.slice(0, limit);
  const credentials = await Promise.all(
    page.map(async (info) => ({
      ...withMaskedBindings(info),
      rejected: (await isRejected(caller, info.id)) || undefined,
    })),
  );
  return { credentials, nextCursor: page.length < rest.length ? page.at(-1)?.id : undefined };
}

async function uses({ context, params: { id = '' }, agents, scope }: Call) {
  const caller = context();
  // Listed and not read, since one whose value is damaged has its uses too.
  const known = await caller.credentials.list();
  if (!known.some((each) => each.id === id)) throw unknownCredential(id);
  const found = await usesOf(caller, id, await agents.outsideStore(scope));
  const serversOf = (agent: string): string[] =>
    found.filter((use) => use.agent === agent).map(({ server }) => server);
  return { agents: agentsIn(found).map((agent) => ({ agent, servers: serversOf(agent) })) };
}

export const credentialRoutes = [
  route({
    method: 'get',
    path: '/credentials',
    forUsers: true,
    summary: 'List the credentials, without their values',
    query: paging.extend({ limit: pageSize.optional().describe('Default: all') }),
    responses: { 200: shapes.credentialPage },
    handle: list,
  }),
  route({
    method: 'get',
    path: '/credentials/{id}',
    summary: 'A credential and the names of its parts, without their values',
    responses: { 200: shapes.credentialOutline },
    async handle({ context, params }) {
      const held = await requireCredential(context(), params.id ?? '');
      return { ...withMaskedBindings(infoOf(held)), ...outlineOf(held) };
    },
  }),
  route({
    method: 'get',
    path: '/credentials/{id}/uses',
    summary: 'The agents that use a credential, and with which servers',
    responses: { 200: shapes.credentialUses },
    handle: uses,
  }),
  route({
    method: 'post',
    path: '/credentials',
    forUsers: true,
    summary: 'Store a credential, bound to a URL or a bundle',
    body: shapes.newCredential,
    responses: { 201: shapes.credential },
    async handle({ context, body }) {
      const caller = context();
      const personal = caller.user !== undefined || body.personal;
      return json(await addCredential(caller, { ...body, personal }), 201);
    },
  }),
  route({
    method: 'put',
    path: '/credentials/{id}',
    forUsers: true,
    summary: "Replace a credential's value or name, under the same id",
    body: shapes.credentialChange,
    responses: { 200: shapes.replacedCredential },
    handle: async ({ context, params, body, agents, scope }) =>
      withMaskedBindings(
        await replaceAndTry(context(), params.id ?? '', body, await agents.outsideStore(scope)),
      ),
  }),
  route({
    method: 'delete',
    path: '/credentials/{id}',
    forUsers: true,
    summary: 'Delete a credential, and revoke its OAuth grant',
    query: z.object({
      report: z.enum(['true', 'false']).optional().describe('Answer 200, with what came of it'),
    }),
    responses: {
      200: shapes.removedCredential,
      204: null,
    },
    handle: remove,
  }),
];
