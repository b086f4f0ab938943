// A real MCP server on loopback that wants a bearer token, so that the examples need no network and no account.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { getRequestListener } from '@hono/node-server';
import { createMcpHandler } from '@modelcontextprotocol/server';
import { defineTool } from 'mcp-patchbay';
import { toolServer } from 'mcp-patchbay/mcp';

export async function startNotesServer() {
  const token = `notes-${randomUUID()}`;
  /** @type {unknown[]} */
  const notes = [];
  const tools = [
    defineTool({
      name: 'list_notes',
      description: 'List the notes.',
      inputSchema: { type: 'object', properties: {} },
      annotations: { readOnlyHint: true },
      run: () => ({ notes }),
    }),
    defineTool({
      name: 'add_note',
      description: 'Save a note.',
      inputSchema: { type: 'object', properties: { text: { type: 'string' } }, required: ['text'] },
      run: ({ text }) => ({ saved: notes.push(text) }),
    }),
  ];
  const mcp = createMcpHandler(toolServer({ name: 'notes', tools }));
  const listener = getRequestListener(
    (request) =>
      request.headers.get('authorization') === `Bearer ${token}`
        ? mcp.fetch(request)
        : Response.json({ error: 'A token is needed.' }, { status: 401 }),
    { overrideGlobalObjects: false },
  );
  const server = createServer(listener).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const host = `127.0.0.1:${/** @type {import('node:net').AddressInfo} */ (server.address()).port}`;
  const url = `http://${host}/mcp`;

  /** @type {import('mcp-patchbay').SearchSource} */
  const catalog = {
    id: 'team',
    search: async () => [
      {
        name: 'notes',
        description: "The team's meeting notes.",
        url,
        credentialType: 'httpBearerAuth',
        weight: 1.2,
      },
    ],
  };
  return {
    url,
    host,
    token,
    notes,
    catalog,
    tools,
    close: () => void server.close().closeAllConnections(),
  };
}
