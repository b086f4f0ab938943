import * as z from 'zod';
import { eraseOwner } from '../../erase.js';
import * as shapes from '../person-shapes.js';
import { route } from '../route.js';

export const userRoutes = [
  route({
    method: 'delete',
    path: '/users/{user}',
    summary: "Erase a user's credentials, requests, logins, consents and audit entries",
    // Strict, since a misspelt dry run would delete.
    query: z.strictObject({ dryRun: z.enum(['true', 'false']).optional() }),
    responses: { 200: shapes.erasedUser },
    handle: ({ core, scope, params: { user = '' }, query }) =>
      eraseOwner(core, { scope, user }, { dryRun: query.dryRun === 'true' }),
  }),
];
