import * as z from 'zod';
import { route } from '../route.js';

const text = z.string().optional();
const time = text.describe('An ISO date or time, or an age such as 2h');

const entry = z.looseObject({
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

export const auditRoutes = [
  route({
    method: 'get',
    path: '/audit',
    summary: "The scope's audit trail, newest first",
    // Strict, since a misspelt filter would pass for an answer about everyone.
    query: z.strictObject({
      agent: text,
      user: text,
      type: text,
      server: text,
      tool: text,
      since: time,
      until: time,
      limit: z.coerce.number().int().min(1).max(1000).default(50),
      cursor: text,
    }),
    responses: { 200: z.object({ entries: z.array(entry), nextCursor: text }) },
    handle: ({ query, audit }) => audit(query),
  }),
];
