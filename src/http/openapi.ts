// The build puts the finished document in this file's place, so users install none of its tools.

import { OpenAPIHono } from '@hono/zod-openapi';
import * as z from 'zod';
import { PRODUCT } from '../system/version.js';
import { ROUTES } from './api.js';
import * as shapes from './shapes.js';

/** The OpenAPI 3.1 document, but for the server's address. */
export function openApiDocument(): object {
  const app = new OpenAPIHono();
  const registry = app.openAPIRegistry;
  const content = (schema: z.ZodType, type = 'application/json') => ({ [type]: { schema } });
  const failure = {
    description: 'A problem',
    content: content(shapes.problem, 'application/problem+json'),
  };
  registry.registerComponent('securitySchemes', 'token', { type: 'http', scheme: 'bearer' });

  for (const route of ROUTES) {
    const { method, path, summary, query, headers, body, mediaType, responses } = route;
    const names = [...path.matchAll(/\{(\w+)\}/g)].map(([, name]) => [name, z.string()]);
    const successes = Object.entries(responses).map(([status, schema]) => [
      status,
      { description: 'Done', ...(schema && { content: content(schema, route.replyType) }) },
    ]);
    registry.registerPath({
      method,
      path: `/v1${path}`,
      summary,
      operationId:
        method + path.replace(/\/\{?(\w)(\w*)\}?/g, (_, first, rest) => first.toUpperCase() + rest),
      request: {
        params: z.object(Object.fromEntries(names)),
        query: query as z.ZodObject | undefined,
        headers,
        body: body && {
          content: content(route.publishedBody ?? body, mediaType),
          required: !body.safeParse(undefined).success || Boolean(mediaType),
        },
      },
      responses: { ...Object.fromEntries(successes), default: failure },
    });
  }
  registry.registerPath({
    method: 'get',
    path: '/v1/oauth/callback',
    operationId: 'getOauthCallback',
    summary: 'Where the provider sends the browser back to. `state` authenticates it',
    security: [],
    request: {
      query: z.object({
        state: z.string(),
        code: z.string().optional(),
        iss: z.string().optional(),
      }),
    },
    responses: {
      200: { description: 'A page that says that the login worked' },
      303: { description: 'To returnTo' },
      400: { description: 'A page that says why not' },
    },
  });
  return app.getOpenAPI31Document({
    openapi: '3.1.0',
    info: { title: PRODUCT.name, version: PRODUCT.version },
    security: [{ token: [] }],
  });
}
