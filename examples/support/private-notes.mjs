// An MCP server on loopback at which each person has a token and notes of their own.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { getRequestListener } from '@hono/node-server';
import { createMcpHandler } from '@modelcontextprotocol/server';
import { defineTool } from 'mcp-patchbay';
import { toolServer } from 'mcp-patchbay/mcp';

/** @param {string} name */
function accountOf(name) {
  /** @type {unknown[]} */
  const notes = [];
  const tools = [
    defineTool({
      name: 'count_notes',
      description: 'Count your notes.',
      inputSchema: { type: 'object', properties: {} },
      annotations: { readOnlyHint: true },
      run: () => `${name} has ${notes.length} notes.`,
    }),
    defineTool({
      name: 'add_note',
      description: 'Save a note.',
      inputSchema: { type: 'object', properties: { text: { type: 'string' } }, required: ['text'] },
      run({ text }) {
        notes.push(text);
        return `Saved for ${name}: ${text}`;
      },
    }),
  ];
  return { name, token: randomUUID(), mcp: createMcpHandler(toolServer({ name: 'notes', tools })) };
}

/** @param {string[]} names */
export async function startPrivateNotes(names) {
  const accounts = names.map(accountOf);
  const listener = getRequestListener(
    (request) =>
      accounts
        .find(({ token }) => request.headers.get('authorization') === `Bearer ${token}`)
        ?.mcp.fetch(request) ?? Response.json({ error: 'A token is needed.' }, { status: 401 }),
    { overrideGlobalObjects: false },
  );
  const server = createServer(listener).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const host = `127.0.0.1:${/** @type {import('node:net').AddressInfo} */ (server.address()).port}`;
  return {
    host,
    url: `http://${host}/mcp`,
    tokens: Object.fromEntries(accounts.map(({ name, token }) => [name, token])),
    close: () => void server.close().closeAllConnections(),
  };
}
