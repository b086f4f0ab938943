// Servers written on bare HTTP, since the SDK refuses to misbehave.
import { text } from 'node:stream/consumers';
import { listen, TOOLS } from './servers.js';

export const json = (response, body, status = 200, headers = {}) =>
  response
    .writeHead(status, { 'content-type': 'application/json', ...headers })
    .end(JSON.stringify(body));

export function answerOf(
  { id, method, params },
  { version = '2025-06-18', hello, list = () => ({ tools: TOOLS }) } = {},
) {
  const result = {
    initialize: () => ({
      protocolVersion: version,
      capabilities: { tools: {} },
      serverInfo: { name: 's', version: '1' },
      ...hello,
    }),
    'tools/list': () => list(params?.cursor),
    'tools/call': () => ({ content: [{ type: 'text', text: JSON.stringify(params.arguments) }] }),
  }[method]?.();
  return {
    jsonrpc: '2.0',
    id,
    ...(result ? { result } : { error: { code: -32601, message: 'Method not found' } }),
  };
}

/** `odd` sees each request first, and returns something truthy when it has dealt with it. */
function serve(odd, handle, server) {
  return listen(async (request, response) => {
    const body = await text(request).catch(() => '');
    const message = body.startsWith('{') ? JSON.parse(body) : {};
    const exchange = { request, response, message, method: message.method ?? request.method };
    request.rpc = exchange.method;
    if (!(await odd?.(exchange))) handle(exchange);
  }, server);
}

export function rawServer({ odd, send = json, session, server, ...behaviour } = {}) {
  return serve(
    odd,
    ({ request, response, message, method }) => {
      if (method === 'DELETE') return response.end();
      if (request.method !== 'POST') return response.writeHead(405).end();
      if (session && method === 'initialize') response.setHeader('mcp-session-id', session());
      else if (session && !request.headers['mcp-session-id'])
        return json(response, { error: 'No session' }, 400);
      if (!('id' in message)) return response.writeHead(202).end();
      send(response, answerOf(message, behaviour));
    },
    server,
  );
}

/** The transport of 2024-11-05: a stream on GET, and replies to POSTs on that stream. */
export async function sseServer({ odd, endpoint = '/messages', eol = '\n', ...behaviour } = {}) {
  const streams = [];
  const listening = await serve(odd, ({ request, response, message }) => {
    const { pathname, searchParams } = new URL(request.url, listening.origin);
    if (request.method === 'GET' && pathname.endsWith('/sse')) {
      response.writeHead(200, { 'content-type': 'text/event-stream' });
      return response.write(
        `event: endpoint${eol}data: ${endpoint}?s=${streams.push(response) - 1}${eol}${eol}`,
      );
    }
    if (!pathname.endsWith('/messages')) return response.writeHead(404).end();
    response.writeHead(202).end();
    const answer = JSON.stringify(answerOf(message, { version: '2024-11-05', ...behaviour }));
    if ('id' in message) streams[searchParams.get('s')].write(`data: ${answer}${eol}${eol}`);
  });
  return { ...listening, url: `${listening.origin}/sse` };
}

export const on = (wanted, act) => (exchange) =>
  exchange.method === wanted && (act(exchange.response, exchange) ?? true);
export const always = (status, body = '', headers = {}) => ({
  odd: ({ response }) => response.writeHead(status, headers).end(body),
});

/** A server of 2026-07-28, from a function for each method. */
export async function modernServer(handlers) {
  const methods = [];
  const listening = await serve(undefined, ({ response, message: { id, method, params } }) => {
    methods.push(method);
    const result = handlers[method]?.(params);
    const reply = result
      ? { result: { resultType: 'complete', ...result } }
      : { error: { code: -32601, message: 'Method not found' } };
    json(response, { jsonrpc: '2.0', id, ...reply });
  });
  return { ...listening, methods };
}
