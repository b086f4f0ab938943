import { createMcpHandler } from '@modelcontextprotocol/server';
import { Hono } from 'hono';
import { createToolServer, type Hosted } from '../bundles/server.js';
import { PatchbayError } from '../system/errors.js';
import { PRODUCT } from '../system/version.js';
import { type GateOptions, gate, tokenMatcher, tokenOf, unauthorized } from './gate.js';
import { json, problemOf } from './problem.js';

const MAX_BODY_BYTES = 1024 * 1024;

/**
 * Streamable HTTP for these tools, in both eras and without sessions. The caller has checked the
 * token.
 */
export function mcpEndpoint(hosted: Hosted): (request: Request) => Promise<Response> {
  return createMcpHandler(({ era }) => createToolServer(hosted, era), {
    maxRequestBodySize: MAX_BODY_BYTES,
  }).fetch;
}

/** The whole of `patchbay host` over HTTP. */
export function hostHandler(
  hosted: Hosted,
  options: GateOptions & { path: string; token: string },
): (request: Request) => Promise<Response> {
  const endpoint = mcpEndpoint(hosted);
  const isToken = tokenMatcher(options.token);
  const app = new Hono({ strict: false })
    .get('/health', () =>
      json({
        status: 'ok',
        server: hosted.name,
        version: PRODUCT.version,
        tools: hosted.tools.length,
      }),
    )
    .use(gate(options))
    .all(options.path.replace(/(?<=.)\/$/, ''), (c) => {
      if (!isToken(tokenOf(c.req.header('authorization')))) throw unauthorized();
      return endpoint(c.req.raw);
    })
    .notFound(() =>
      problemOf(new PatchbayError('no_route', `The MCP endpoint is ${options.path}.`)),
    )
    .onError(problemOf);
  return async (request) => app.fetch(request);
}
