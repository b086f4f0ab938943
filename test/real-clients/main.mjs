// Run by `npm run test:clients`, on Linux x64, inside a network namespace that has only loopback.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { after, test } from 'node:test';
import { stripVTControlCharacters } from 'node:util';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { at, BIN, folder, serve } from '../../bench/measure.mjs';

const [modules] = process.argv.slice(2);
const PROGRAMS = {
  'claude-code': '@anthropic-ai/claude-code-linux-x64/claude',
  gemini: '.bin/gemini',
  opencode: 'opencode-linux-x64/bin/opencode',
  codex: '.bin/codex',
  cline: '@cline/cli-linux-x64/bin/cline',
};
const SWITCHES = [
  'DISABLE_TELEMETRY',
  'DISABLE_AUTOUPDATER',
  'CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC',
  'DO_NOT_TRACK',
  'OPENCODE_DISABLE_AUTOUPDATE',
  'OPENCODE_DISABLE_MODELS_FETCH',
  'OPENCODE_DISABLE_DEFAULT_PLUGINS',
  'CLINE_NO_AUTO_UPDATE',
];

const { child, url: origin } = await serve([at('bench/fixtures/team-server.mjs')]);
const url = `${origin}/mcp`;
after(() => child.kill());

function write(file, text) {
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, text);
}

/** A project that every client trusts, with a home of its own and patchbay installed in it. */
function workspace() {
  const [home, cwd] = [folder(), folder()];
  const env = {
    ...Object.fromEntries(SWITCHES.map((name) => [name, '1'])),
    GEMINI_TELEMETRY_ENABLED: 'false',
    NO_COLOR: '1',
    HOME: home,
    PATH: process.env.PATH,
  };
  const trusted = { hasTrustDialogAccepted: true, enableAllProjectMcpServers: true };
  write(join(home, '.claude.json'), JSON.stringify({ projects: { [cwd]: trusted } }));
  write(join(home, '.gemini/trustedFolders.json'), JSON.stringify({ [cwd]: 'TRUST_FOLDER' }));
  write(join(home, '.codex/config.toml'), `[projects."${cwd}"]\ntrust_level = "trusted"\n`);
  mkdirSync(join(cwd, 'node_modules'));
  symlinkSync(at(''), join(cwd, 'node_modules/mcp-patchbay'));

  const run = (program, args) =>
    new Promise((resolve, reject) => {
      const done = (error, stdout, stderr) =>
        error
          ? reject(new Error(error.message + stdout))
          : resolve({ stdout, said: stdout + stderr });
      execFile(program, args, { cwd, env, timeout: 120_000 }, done).stdin.end();
    });
  return {
    home,
    cwd,
    env,
    patchbay: (...args) => run(process.execPath, [BIN, ...args]),
    ask: (id, ...args) => run(join(modules, PROGRAMS[id]), args),
    client: (id, ...args) => run(join(modules, PROGRAMS[id]), ['mcp', ...args]),
  };
}

async function synced(id) {
  const space = workspace();
  await space.patchbay('init', '--yes', '--client', id);
  await space.patchbay('add', url, '--name', 'crm', '--tools', 'get_ticket', '--yes');
  return space;
}

/** For a client that shows its entry but makes no handshake without a model. */
async function assertServesOneTool({ command, args }, { cwd, env }) {
  const client = new Client({ name: 'test', version: '1' });
  await client.connect(new StdioClientTransport({ command, args, cwd, env }));
  const { tools } = await client.listTools().finally(() => client.close());
  assert.deepEqual(
    tools.map(({ name }) => name),
    ['get_ticket'],
  );
}

for (const [id, ...flags] of [['claude-code'], ['gemini'], ['opencode', '--pure']]) {
  test(`${id} connects through a synced entry`, async () => {
    const { said } = await (await synced(id)).client(id, 'list', ...flags);
    assert.match(stripVTControlCharacters(said), /crm[\s\S]*\bconnected/i);
    assert.match(said, /run --config agent.json crm/);
  });
}

test('codex reads a synced entry, which starts', async () => {
  const space = await synced('codex');
  const { stdout } = await space.client('codex', 'get', 'crm', '--json');
  await assertServesOneTool(JSON.parse(stdout).transport, space);
});

const CLINE_FILE = '.cline/data/settings/cline_mcp_settings.json';

test('cline keeps a synced entry when it edits its file, and the entry starts', async () => {
  const space = await synced('cline');
  const add = (name) => space.client('cline', 'add', name, url, '--transport', 'http', '--yes');
  // Sync writes the command's file, and not the editor's, once that is there.
  await add('first');
  await space.patchbay('sync', '--outside');
  await add('other');
  const { crm, other } = JSON.parse(readFileSync(join(space.home, CLINE_FILE), 'utf8')).mcpServers;
  assert(other);
  await assertServesOneTool(crm.transport ?? crm, space);
});

const ADDS = {
  'claude-code': ['cwd', '.mcp.json', '--scope', 'project', '--transport', 'http', 'crm', url],
  gemini: ['cwd', '.gemini/settings.json', '--transport', 'http', 'crm', url],
  opencode: ['home', '.config/opencode/opencode.jsonc', 'crm', '--url', url],
  codex: ['home', '.codex/config.toml', 'crm', '--url', url],
  cline: ['home', CLINE_FILE, 'crm', url, '--transport', 'http', '--yes'],
};
for (const [id, [place, file, ...args]] of Object.entries(ADDS)) {
  test(`what ${id}'s own mcp add writes is imported and verified`, async () => {
    const space = workspace();
    await space.client(id, 'add', ...args);
    await space.patchbay('import', join(space[place], file), '--yes');
    const { mcpServers } = JSON.parse(readFileSync(join(space.cwd, 'agent.json'), 'utf8'));
    assert.deepEqual(
      mcpServers.map((entry) => [entry.name, entry.url]),
      [['crm', url]],
    );
  });
}

for (const id of ['claude-code', 'gemini']) {
  test(`what ${id}'s own mcp add writes works after init, and comes back with eject`, async () => {
    const space = workspace();
    const [, file, ...args] = ADDS[id];
    await space.client(id, 'add', ...args);
    const original = readFileSync(join(space.cwd, file), 'utf8');
    await space.patchbay('init', '--yes');
    const { said } = await space.client(id, 'list');
    assert.match(stripVTControlCharacters(said), /run --config agent.json crm[\s\S]*\bconnected/i);
    await space.patchbay('eject');
    assert.equal(readFileSync(join(space.cwd, file), 'utf8'), original);
  });
}

/** Its prompt tells which roots it was given. */
const LEDGER = `
const send = (m) => console.log(JSON.stringify({ jsonrpc: '2.0', ...m }));
let roots;
require('readline').createInterface({ input: process.stdin }).on('line', (line) => {
  const { id, method, result } = JSON.parse(line);
  if (method === 'notifications/initialized') return send({ id: 'r', method: 'roots/list' });
  if (id === 'r') return (roots = result?.roots.map(({ uri }) => uri));
  const known = {
    initialize: {
      protocolVersion: '2025-06-18',
      capabilities: { tools: {}, prompts: {} },
      serverInfo: { name: 'ledger', version: '1' },
      instructions: 'Amounts are in cents.',
    },
    'tools/list': { tools: [{ name: 'total', description: 'Adds.', inputSchema: { type: 'object' } }] },
    'prompts/list': { prompts: [{ name: 'audit', description: 'Audits.' }] },
    'prompts/get': { messages: [{ role: 'user', content: { type: 'text', text: 'Audit ' + roots } }] },
  }[method];
  if (id !== undefined) send(known ? { id, result: known } : { id, error: { code: -32601, message: 'No.' } });
});`;

for (const [id, prompt] of [
  ['claude-code', '/mcp__ledger__audit'],
  ['gemini', '/audit'],
]) {
  test(`${id}'s model gets instructions, and a prompt that knows the roots`, async () => {
    let sent = '';
    const provider = createServer(async (request, response) => {
      sent += await text(request);
      response.writeHead(400).end('{}');
    });
    await once(provider.listen(0, '127.0.0.1').unref(), 'listening');
    const base = `http://127.0.0.1:${provider.address().port}`;
    const space = workspace();
    Object.assign(space.env, {
      ANTHROPIC_BASE_URL: base,
      ANTHROPIC_API_KEY: 'none',
      GOOGLE_GEMINI_BASE_URL: base,
      GEMINI_API_KEY: 'none',
    });
    const auth = { security: { auth: { selectedType: 'gemini-api-key' } } };
    write(join(space.home, '.gemini/settings.json'), JSON.stringify(auth));
    write(join(space.cwd, 'ledger.cjs'), LEDGER);
    await space.patchbay('init', '--yes', '--client', id);
    await space.patchbay('add', '--name', 'ledger', '--yes', '--stdio', '--', 'node', 'ledger.cjs');
    const model = id === 'gemini' ? ['-m', 'gemini-2.5-flash'] : [];
    await assert.rejects(space.ask(id, ...model, '-p', prompt));
    assert(sent.includes('Amounts are in cents.'));
    assert(sent.includes(`Audit file://${space.cwd}`));
  });
}
