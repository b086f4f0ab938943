// Real servers on loopback: the official SDK in both generations, and the reference server.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { getRequestListener } from '@hono/node-server';
import { createMcpHandler, Server } from '@modelcontextprotocol/server';
import { cleanUp } from './cleanup.js';
import { root } from './needs.js';
import { node } from './processes.js';

export const MARKER = 'marker-7c1f9e2b4a6d8035';
export const EVERYTHING = join(
  root,
  'node_modules/@modelcontextprotocol/server-everything/dist/index.js',
);

export const tool = (name, more = {}) => ({
  name,
  description: `Does ${name}.`,
  inputSchema: { type: 'object', properties: { text: { type: 'string' } } },
  ...more,
});
export const TOOLS = [
  tool('read', { annotations: { readOnlyHint: true } }),
  tool('write'),
  tool('erase'),
];

export async function listen(listener, server = createServer()) {
  const sockets = new Set();
  const requests = [];
  server.on('connection', (socket) =>
    sockets.add(socket.on('close', () => sockets.delete(socket))),
  );
  server.on('request', (request, response) => {
    requests.push(request);
    listener(request, response);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  function close() {
    for (const socket of sockets) socket.destroy();
    server.close();
  }
  cleanUp.push(close);
  const { port } = server.address();
  const origin = `http://127.0.0.1:${port}`;
  return {
    server,
    port,
    origin,
    host: `127.0.0.1:${port}`,
    url: `${origin}/mcp`,
    sockets,
    requests,
    close,
  };
}

export const listenFetch = (fetch) =>
  listen(getRequestListener(fetch, { overrideGlobalObjects: false }));

export async function freePort() {
  const { port, close } = await listen(() => {});
  close();
  return port;
}

export const deadUrl = async () => `http://127.0.0.1:${await freePort()}/mcp`;

/** A server of SDK 2 on every path. Its `tools` and `token` can be changed while it runs. */
export async function mcpServer({ tools = TOOLS, token, legacy, call, before, listChanged } = {}) {
  const state = { tools, token, calls: [], listings: 0 };
  const handler = createMcpHandler(
    () => {
      const server = new Server(
        { name: 'test', version: '1' },
        { capabilities: { tools: { listChanged } } },
      );
      server.setRequestHandler('tools/list', () => {
        state.listings++;
        return { tools: state.tools };
      });
      server.setRequestHandler('tools/call', ({ params }, context) => {
        state.calls.push({ name: params.name, arguments: params.arguments });
        return (
          call?.(params, context) ?? { content: [{ type: 'text', text: `did ${params.name}` }] }
        );
      });
      return server;
    },
    { legacy },
  );
  const listening = await listenFetch(async (request) => {
    const sent = request.headers.get('authorization');
    // It echoes what it refuses, as careless servers do.
    const refusal = state.token &&
      sent !== `Bearer ${state.token}` && { error: `${sent} is not valid` };
    return (
      (await before?.(request)) ??
      (refusal ? Response.json(refusal, { status: 401 }) : handler.fetch(request))
    );
  });
  return Object.assign(state, listening, { announce: () => handler.notify.toolsChanged() });
}

export async function everything(transport) {
  const port = await freePort();
  await node([EVERYTHING, transport], { env: { PORT: String(port) } }).printed(/on port/);
  return `http://127.0.0.1:${port}/${transport === 'sse' ? 'sse' : 'mcp'}`;
}
