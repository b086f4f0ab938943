import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ElicitRequestSchema } from '@modelcontextprotocol/sdk/types.js';
import { scripts } from '../support/bundles.js';
import { newClient, overStdio } from '../support/clients.js';
import { project, until } from '../support/processes.js';
import { everything, MARKER, mcpServer, tool } from '../support/servers.js';

const GUARDED = {
  toolFilter: { mode: 'allow', tools: ['read', 'write'] },
  approval: { mode: 'selected', tools: ['write'] },
};
const textOf = ({ content }) => content.map(({ text }) => text).join(' ');

describe.each([1, 2])('patchbay run, for a client of SDK %i', (sdk) => {
  async function connect(cli, { args = [], elicitation, answer } = {}) {
    const client = newClient(sdk, elicitation && { elicitation });
    const method = sdk === 1 ? ElicitRequestSchema : 'elicitation/create';
    if (answer) client.setRequestHandler(method, ({ params }) => answer(params));
    await overStdio(client, cli, ['run', ...args]);
    const call = (name, args = {}, options) =>
      client.callTool({ name, arguments: args }, ...(sdk === 1 ? [undefined, options] : [options]));
    return { call, names: async () => (await client.listTools()).tools.map(({ name }) => name) };
  }
  const agentWith = (...mcpServers) => project({ 'agent.json': { mcpServers } });

  test('keeps the filter, stores an approval without naming a command, and follows the config', async () => {
    const server = await mcpServer();
    const cli = agentWith(
      { name: 'a', url: server.url, ...GUARDED },
      { name: 'b', url: server.url },
    );
    const { call, names } = await connect(cli, { args: ['a'] });
    expect(await names()).toEqual(['read', 'write']);
    expect(await call('erase')).toMatchObject({ isError: true });
    const waiting = textOf(await call('write'));
    expect(waiting).not.toMatch(/`|patchbay answer/);
    expect(server.calls).toEqual([]);
    await cli.run(['answer', /req_\w+/.exec(waiting)[0], '--approve']);
    expect(textOf(await call('write'))).toBe('did write');
    expect(await call('write')).toMatchObject({ isError: true });

    const file = join(cli.dir, 'agent.json');
    writeFileSync(file, readFileSync(file, 'utf8').replace('"read"', '"erase"'));
    expect(await names()).toEqual(['write', 'erase']);
  });

  test('asks for an approval by elicitation, and prefixes the names of several servers', async () => {
    const server = await mcpServer();
    const cli = agentWith(
      { name: 'a', url: server.url, ...GUARDED },
      { name: 'b', url: server.url },
    );
    const answer = ({ message }) => ({
      action: 'accept',
      content: { approved: message.includes('"yes"') },
    });
    const { call, names } = await connect(cli, { elicitation: { form: {} }, answer });
    expect(await names()).toEqual(['a_read', 'a_write', 'b_read', 'b_write', 'b_erase']);
    expect(textOf(await call('a_write', { text: 'no' }))).toContain('declined');
    expect(textOf(await call('a_write', { text: 'yes' }))).toBe('did write');
    expect(server.calls).toHaveLength(1);
  });

  test("passes on the reference server's progress, question and images", async () => {
    const cli = agentWith({ name: 'a', url: await everything('streamableHttp') });
    const answer = () => ({ action: 'accept', content: { name: 'Quince' } });
    const { call } = await connect(cli, { elicitation: { form: {} }, answer });
    const steps = [];
    const onprogress = ({ progress }) => steps.push(progress);
    await call('trigger-long-running-operation', { duration: 0.3, steps: 3 }, { onprogress });
    expect(steps.slice(0, 2)).toEqual([1, 2]);
    expect(textOf(await call('trigger-elicitation-request'))).toContain('Quince');
    expect((await call('get-tiny-image')).content).toContainEqual(
      expect.objectContaining({ data: expect.any(String) }),
    );
    expect(
      (await call('get-structured-content', { location: 'Chicago' })).structuredContent,
    ).toHaveProperty('temperature');
  });

  test('passes on a cancellation', async () => {
    const seen = {};
    const server = await mcpServer({
      call(_, { mcpReq }) {
        seen.signal = mcpReq.signal;
        return new Promise(() => {});
      },
    });
    const { call } = await connect(agentWith({ name: 'a', url: server.url }));
    const abort = new AbortController();
    const calling = call('read', {}, { signal: abort.signal }).catch(() => 'cancelled');
    await until(() => seen.signal);
    abort.abort();
    expect(await calling).toBe('cancelled');
    await until(() => seen.signal.aborted);
  });

  test('lists pins with no server contacted, and starts despite a missing login and a changed tool', async () => {
    const server = await mcpServer();
    const cli = agentWith({ name: 'a', url: server.url });
    await cli.run(['lock', '--yes']);
    const entry = { name: 'a', url: server.url, authentication: 'bearerAuth', credential: '@user' };
    writeFileSync(join(cli.dir, 'agent.json'), JSON.stringify({ mcpServers: [entry] }));
    Object.assign(server, {
      token: MARKER,
      tools: [server.tools[0], tool('write', { description: 'New.' })],
    });
    const before = server.requests.length;
    async function answer({ url }) {
      await fetch(url, {
        method: 'POST',
        body: new URLSearchParams({ url: server.url, secret: MARKER }),
      });
      return { action: 'accept' };
    }
    const { call, names } = await connect(cli, { elicitation: { url: {} }, answer });
    expect(await names()).toEqual(['erase', 'read', 'write']);
    expect(server.requests).toHaveLength(before);
    expect(textOf(await call('read'))).toBe('did read');
    expect(textOf(await call('write'))).toContain('not the tool that a person agreed to');
    expect(await names()).toEqual(['read']);
  });
});

test("a project's scripts run only while they are as agreed, and the client is told why", async () => {
  const says = (word) => scripts({ who: { script: `return '${word}';` } });
  const cli = project({
    'patchbay.json': { format: 1, bundles: ['tools'] },
    'agent.json': { mcpServers: [{ name: 'ops', transport: 'bundle', bundle: 'ops' }] },
    'tools/ops/a.yaml': says('old'),
  });
  await cli.run('lock --yes');
  const client = await overStdio(newClient(2), cli, ['run']);
  const who = async () => textOf(await client.callTool({ name: 'who', arguments: {} }));
  expect(await who()).toContain('old');

  writeFileSync(join(cli.dir, 'tools/ops/a.yaml'), says('new'));
  expect(await who()).toContain('set this server up');
  const late = await overStdio(newClient(2), cli, ['run']);
  expect((await late.listTools()).tools).toMatchObject([{ name: 'who' }]);
  await cli.run('setup --yes');
  expect(await who()).toContain('"a.yaml" changed');
  await cli.run('lock --yes');
  expect(await who()).toContain('new');
});
