import * as z from 'zod';
import { ENTRY_SCHEMAS } from '../../config/entry.js';
import { browseServers, searchServers } from '../../registry/search.js';
import { builderSkill } from '../../skills/skills.js';
import { createTools } from '../../tools/tools.js';
import { verifyInFull } from '../../tools/verify-mcp-server.js';
import { bundleUrl, issueBundleToken } from '../bundle-mount.js';
import { json } from '../problem.js';
import { route } from '../route.js';
import * as shapes from '../shapes.js';

export const catalogRoutes = [
  route({
    method: 'get',
    path: '/servers',
    summary: 'Search for servers, or page through the catalog',
    query: z.object({
      q: z.string().optional(),
      limit: z.coerce.number().int().min(1).max(100).default(20),
      cursor: z
        .string()
        .regex(/^\d{1,9}$/)
        .optional(),
    }),
    responses: {
      200: shapes.serverPage,
    },
    async handle({ query: { q, limit, cursor = '0' }, context }) {
      // To offer a bundle at a URL stores a token for it, and a GET must store none.
      const looking = { ...context(), publishBundle: undefined };
      if (q?.trim()) return searchServers(looking, [q], limit);
      const page = await browseServers(looking, Number(cursor), limit);
      const next = Number(cursor) + limit;
      return { ...page, nextCursor: next < page.total ? String(next) : undefined };
    },
  }),
  route({
    method: 'post',
    path: '/verify',
    summary: 'Connect to a server entry or a search result, and list its tools',
    body: shapes.anyObject,
    publishedBody: shapes.verifyInput,
    responses: { 200: shapes.verifyResult },
    handle: ({ body, context }) => verifyInFull(context(), body),
  }),
  route({
    method: 'get',
    path: '/skill',
    summary: 'The skill, and the definitions of its six tools',
    forModels: true,
    responses: {
      200: z.object({
        id: z.string(),
        name: z.string(),
        description: z.string(),
        instructions: z.string(),
        tools: z.array(
          z.object({ name: z.string(), description: z.string(), inputSchema: shapes.anyObject }),
        ),
      }),
    },
    handle: ({ context }) => ({
      ...builderSkill(context()),
      tools: Object.values(createTools(context())).map(({ name, description, inputSchema }) => ({
        name,
        description,
        inputSchema,
      })),
    }),
  }),
  route({
    method: 'get',
    path: '/schema',
    summary: 'The JSON Schema of a server entry',
    responses: { 200: shapes.anyObject },
    handle: () => z.toJSONSchema(z.union(Object.values(ENTRY_SCHEMAS)), { io: 'input' }),
  }),
  route({
    method: 'post',
    path: '/bundles/{name}/tokens',
    summary:
      'Make a token that opens only this bundle, for a client with its own vault. It is shown once',
    responses: { 201: z.object({ url: z.string(), token: z.string(), credential: z.string() }) },
    async handle({ params, context, baseUrl }) {
      const { name } = await context().bundles.get(params.name ?? '');
      const url = bundleUrl(baseUrl, name);
      return json({ url, ...(await issueBundleToken(context(), name, url)) }, 201);
    },
  }),
];
