import * as z from 'zod';
import { route } from '../route.js';
import * as shapes from '../shapes.js';

const text = z.string().optional();
const time = text.describe('An ISO date or time, or an age such as 2h');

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
    responses: { 200: shapes.auditPage },
    handle: ({ query, core, scope }) => core.audit(scope, query),
  }),
];
