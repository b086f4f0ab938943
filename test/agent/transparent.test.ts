// Whatever a client sees directly, it sees through `run`.
import { realpathSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import * as old from '@modelcontextprotocol/sdk/types.js';
import { newClient, overCommand, overStdio } from '../support/clients.js';
import { root } from '../support/needs.js';
import { project, until } from '../support/processes.js';
import { EVERYTHING, mcpServer, tool } from '../support/servers.js';

const FILESYSTEM = join(root, 'node_modules/@modelcontextprotocol/server-filesystem/dist/index.js');
const CAPABILITIES = { roots: { listChanged: true }, sampling: {}, elicitation: { form: {} } };
const DOCUMENT = 'demo://resource/static/document/features.md';
const OLD_SCHEMAS = {
  'roots/list': old.ListRootsRequestSchema,
  'sampling/createMessage': old.CreateMessageRequestSchema,
  'elicitation/create': old.ElicitRequestSchema,
  'notifications/message': old.LoggingMessageNotificationSchema,
  'notifications/resources/updated': old.ResourceUpdatedNotificationSchema,
  'notifications/resources/list_changed': old.ResourceListChangedNotificationSchema,
};

/** Without what only says how a reply travelled, and how long it may be kept. */
function essence(reply) {
  const { _meta, resultType, ttlMs, cacheScope, ...rest } = reply;
  return rest.tools ? rest.tools.map(({ execution, ...each }) => each) : rest;
}

describe.each([1, 2])('a client of SDK %i', (sdk) => {
  const key = (method) => (sdk === 1 ? OLD_SCHEMAS[method] : method);

  /** Two equal clients of one server: a direct one, and one through `run`. */
  async function both(script, env = {}) {
    const entry = { name: 's', transport: 'stdio', command: process.execPath, args: [script] };
    const cli = project({ 'agent.json': { mcpServers: [entry] }, 'work/note.txt': 'Quince' }, env);
    const folder = realpathSync(join(cli.dir, 'work'));
    function client() {
      const made = Object.assign(newClient(sdk, CAPABILITIES), { heard: [] });
      made.setRequestHandler(key('roots/list'), () => ({
        roots: [{ uri: pathToFileURL(folder).href }],
      }));
      made.setRequestHandler(key('sampling/createMessage'), ({ params }) => ({
        role: 'assistant',
        model: 'echo',
        content: params.messages[0].content,
      }));
      made.setRequestHandler(key('elicitation/create'), () => ({
        action: 'accept',
        content: { name: 'Quince' },
      }));
      for (const method of Object.keys(OLD_SCHEMAS).filter((each) => each.startsWith('notif'))) {
        made.setNotificationHandler(key(method), () => void made.heard.push(method));
      }
      return made;
    }
    const clients = await Promise.all([
      overCommand(client(), cli, [script]),
      overStdio(client(), cli, ['run', 's']),
    ]);
    async function same(ask) {
      const refusal = ({ code, message }) => ({ code, message });
      const [direct, relayed] = await Promise.all(
        clients.map(async (each) => essence(await Promise.resolve(ask(each)).catch(refusal))),
      );
      expect(relayed).toEqual(direct);
      return JSON.stringify(relayed);
    }
    const call = (name, args = {}) => same((each) => each.callTool({ name, arguments: args }));
    return { same, call, folder, clients };
  }

  test('gets all of the reference server', async () => {
    const { same, call, clients } = await both(EVERYTHING, { AWS_PROFILE: 'staging' });
    expect(await same((c) => ({ text: c.getInstructions() }))).toContain('Everything');
    await same((c) => c.getServerVersion());
    await until(async () => (await clients[0].listTools()).tools.length > 14);
    expect(await same((c) => c.listTools())).toContain('trigger-sampling-request');
    expect(await same((c) => c.listPrompts())).toContain('args-prompt');
    expect(await same((c) => c.listResources())).toContain(DOCUMENT);
    expect(await same((c) => c.listResourceTemplates())).toContain('{resourceId}');
    expect(await same((c) => c.readResource({ uri: DOCUMENT }))).toContain('Features');
    expect(await same((c) => c.readResource({ uri: 'demo://none' }))).toContain('not found');
    const prompt = { name: 'args-prompt', arguments: { city: 'Oslo' } };
    expect(await same((c) => c.getPrompt(prompt))).toContain('Oslo');
    const ref = { type: 'ref/prompt', name: 'completable-prompt' };
    const argument = { name: 'department', value: 'E' };
    expect(await same((c) => c.complete({ ref, argument }))).toContain('Engineering');

    expect(await call('get-sum', { a: 1, b: 2 })).toContain('3');
    expect(await call('get-sum', { a: 'x' })).toContain('isError');
    await call('get-tiny-image');
    await call('get-annotated-message', { messageType: 'error', includeImage: true });
    await call('get-structured-content', { location: 'Chicago' });
    expect(await call('get-roots-list')).toContain('/work');
    expect(await call('trigger-sampling-request', { prompt: 'Ping' })).toContain('Ping');
    expect(await call('trigger-elicitation-request')).toContain('Quince');

    const relayed = clients[1];
    const [{ text }] = (await relayed.callTool({ name: 'get-env' })).content;
    expect(JSON.parse(text).AWS_PROFILE).toBe('staging');
    expect(text).not.toContain('PATCHBAY_');
  });

  test("gets the server's notifications", async () => {
    const [, client] = (await both(EVERYTHING)).clients;
    const data = 'data:text/plain,hi';
    if (sdk === 1) await client.subscribeResource({ uri: DOCUMENT });
    else await client.listen({ resourceSubscriptions: [DOCUMENT], resourcesListChanged: true });
    await client.callTool({ name: 'gzip-file-as-resource', arguments: { name: 'a.gz', data } });
    await client.callTool({ name: 'toggle-subscriber-updates', arguments: {} });
    const kinds = [
      'resources/list_changed',
      'resources/updated',
      ...(sdk === 1 ? ['message'] : []),
    ];
    await until(() => kinds.every((kind) => client.heard.includes(`notifications/${kind}`)));
  });

  test("works in the client's roots with the file server", async () => {
    const { same, call, folder, clients } = await both(FILESYSTEM);
    const allowed = () => clients[0].callTool({ name: 'list_allowed_directories', arguments: {} });
    await until(async () => JSON.stringify(await allowed()).includes(folder));
    expect(await call('read_text_file', { path: join(folder, 'note.txt') })).toContain('Quince');
    expect(await call('read_text_file', { path: join(folder, '../agent.json') })).toContain(
      'denied',
    );
    await same((c) => c.listTools());
  });

  test('gets structured content that its revision can read', async () => {
    const outputSchema = { type: 'array', items: { type: 'number' } };
    const server = await mcpServer({
      tools: [tool('list', { outputSchema })],
      call: () => ({ content: [], structuredContent: [1, 2] }),
    });
    const cli = project({ 'agent.json': { mcpServers: [{ name: 's', url: server.url }] } });
    const client = await overStdio(newClient(sdk), cli, ['run']);
    await client.listTools();
    const { structuredContent } = await client.callTool({ name: 'list', arguments: {} });
    expect(structuredContent).toEqual(sdk === 1 ? { result: [1, 2] } : [1, 2]);
  });
});

test('a schema is repaired only for a client whose provider would refuse it', async () => {
  const oneOf = ['id', 'name'].map((key) => ({ properties: { [key]: { type: 'string' } } }));
  const server = await mcpServer({
    tools: [tool('find', { inputSchema: { type: 'object', oneOf } })],
  });
  const cli = project({ 'agent.json': { mcpServers: [{ name: 's', url: server.url }] } });
  async function schemaFor(name) {
    const client = await overStdio(newClient(1, {}, name), cli, ['run']);
    return (await client.listTools()).tools[0].inputSchema;
  }
  expect(await schemaFor('other')).toEqual({ type: 'object', oneOf });
  const repaired = await schemaFor('claude-code');
  expect([repaired.oneOf, Object.keys(repaired.properties)]).toEqual([undefined, ['id', 'name']]);
});
