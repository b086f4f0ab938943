// What a client's file forbids must reach the config, and the other way round.
import { join } from 'node:path';
import { cursor } from '../../src/clients/formats/cursor.js';
import { toRestrictions } from '../../src/clients/import-rules.js';
import { project } from '../support/in-process.js';
import { MARKER } from '../support/servers.js';

const url = 'https://crm.example/mcp';
const http = { type: 'http', url };
const hides = (...tools) => ({ mode: 'exclude', tools });
const allows = (...tools) => ({ mode: 'allow', tools });

/** Imports the first of the files. */
async function imported(files, env = {}, ...flags) {
  const cli = project(files);
  const home = join(cli.dir, 'me');
  const options = { env: { HOME: home, USERPROFILE: home, CLAUDE_CONFIG_DIR: home, ...env } };
  const result = await cli.json(
    ['import', Object.keys(files)[0], '--no-verify', ...flags],
    options,
  );
  return { cli, ...result, entries: result.config?.mcpServers ?? [] };
}

async function exported(to, mcpServers, file, name = 'out.json') {
  const cli = project({ 'agent.json': { mcpServers }, [name]: file });
  const result = await cli.json(['export', '--to', to, '--out', name]);
  return { ...result, file: JSON.parse(cli.read(name)) };
}

describe('import', () => {
  test.each([
    ['kiro', { autoApprove: ['read'], disabledTools: ['erase'] }, hides('erase')],
    ['roo', { alwaysAllow: ['read'], disabledTools: ['erase'] }, hides('erase')],
    ['copilot-cli', { tools: ['read'] }, allows('read')],
  ])('tells %s by its keys and keeps its filter', async (client, keys, toolFilter) => {
    const files = { 'some.json': { mcpServers: { crm: { ...http, ...keys } } } };
    expect(await imported(files)).toMatchObject({ client, entries: [{ toolFilter }] });
  });

  test("takes Copilot CLI's $NAME for a reference, and not for the secret", async () => {
    const mcpServers = { a: { type: 'local', command: 'x', env: { API_KEY: '$KEY' } } };
    const { entries } = await imported({ '.copilot/mcp-config.json': { mcpServers } });
    expect(entries[0].env).toEqual({ API_KEY: '${KEY}' });
  });

  test("obeys Gemini's switches and the user's exclusions", async () => {
    const { entries } = await imported({
      '.gemini/settings.json': {
        mcpServers: { Off: http, out: http, on: { ...http, description: 'CRM' } },
      },
      'me/.gemini/mcp-server-enablement.json': { off: { enabled: false } },
      'me/.gemini/settings.json': { mcp: { excluded: ['out'] } },
    });
    expect(entries).toMatchObject([{ name: 'on', description: 'CRM' }]);
  });

  test("obeys Claude Code's denied servers, patterns and rewritten names", async () => {
    const { entries } = await imported({
      '.mcp.json': {
        mcpServers: { 'my.crm': http, a: http, b: { ...http, url: 'https://b.example/x' } },
      },
      '.claude/settings.json': {
        deniedMcpServers: [{ serverName: 'a' }, { serverUrl: 'https://b.example/*' }],
        permissions: { deny: ['mcp__my_crm__erase'], ask: ['mcp__*'] },
      },
    });
    expect(entries).toMatchObject([{ toolFilter: hides('erase'), approval: { mode: 'global' } }]);
  });

  test.each([
    ['denied', [{ serverUrl: 'https://crm.example' }], url, 0],
    ['denied', [{ serverUrl: 'https://CRM.example/*' }], url, 0],
    ['denied', [{ serverUrl: 'https://crm.example' }], 'https://${HOST_:-crm.example}/mcp', 0],
    ['denied', [{ serverUrl: 'https://crm.example/admin' }], url, 1],
    ['allowed', [{ serverUrl: 'https://crm.example' }], url, 1],
    ['allowed', [{ serverUrl: 'https://*.example/*' }], 'https://other.test/a.example/mcp', 0],
    ['allowed', [{ serverName: 'crm' }], url, 1],
    ['allowed', [{ serverName: 'crm' }, { serverUrl: 'https://b.example' }], url, 0],
  ])("reads Claude Code's %s list %j for %s", async (kind, list, url, length) => {
    const { servers, entries } = await imported({
      '.mcp.json': { mcpServers: { crm: { ...http, url } } },
      '.claude/settings.json': { [`${kind}McpServers`]: list },
    });
    expect(entries).toHaveLength(length);
    expect(servers[0].status).toBe(length ? 'imported' : 'skipped');
  });

  test("takes Gemini's empty list of allowed servers for no list", async () => {
    const settings = { mcp: { allowed: [] }, mcpServers: { crm: http } };
    expect((await imported({ '.gemini/settings.json': settings })).entries).toHaveLength(1);
  });

  test("joins Cursor's lists of tools that need no approval", () => {
    const beside = [{ mcpAllowlist: ['crm:a', 'b:b'] }, {}, { mcpAllowlist: ['crm:c', '*:d'] }];
    expect(cursor.read({ mcpServers: { crm: http } }, { beside })).toMatchObject([
      { ask: ['*'], trusted: ['a', 'c', 'd'] },
    ]);
  });

  test.each([
    ['.cursor/mcp.json', 'servers', 'mcpServers'],
    ['.vscode/mcp.json', 'mcpServers', 'servers'],
    ['.zed/settings.json', 'mcpServers', 'context_servers'],
    ['opencode.json', 'mcpServers', 'mcp'],
    ['.mcp.json', 'mcp', 'mcpServers'],
  ])('says that %s does not read %s', async (file, key, right) => {
    const { servers } = await imported({ [file]: { [key]: { crm: http } } });
    const reason = expect.stringMatching(`"${key}".*"${right}"`);
    expect(servers).toMatchObject([{ name: 'crm', status: 'skipped', reason }]);
  });

  test('names the variable that a host waits for', async () => {
    const crm = { type: 'http', url: 'https://${input:app-name}.example/mcp' };
    const files = { '.vscode/mcp.json': { servers: { crm } } };
    expect((await imported(files)).servers[0].reason).toContain('APP_NAME');
    const { entries } = await imported(files, { APP_NAME: 'crm' }, '--yes');
    expect(entries).toMatchObject([{ url }]);
  });

  test("finds the tool behind a client's spelling", () => {
    const rules = { deny: ['files_delete'], rewritten: true };
    expect(toRestrictions(rules, ['files.delete', 'read'])).toMatchObject({
      toolFilter: hides('files.delete'),
      notes: [],
    });
  });

  test("keeps n8n's human review, and names the nodes that it cannot read", async () => {
    const nodes = [
      {
        name: 'crm',
        type: '@n8n/n8n-nodes-langchain.mcpClientTool',
        parameters: { endpointUrl: url },
      },
      { name: 'Review', type: 'n8n-nodes-base.slackHitlTool' },
      { name: 'Notion', type: '@n8n/mcp-registry.notion' },
    ];
    const connections = { crm: { ai_tool: [[{ node: 'Review' }]] } };
    expect(await imported({ 'flow.json': { nodes, connections } })).toMatchObject({
      entries: [{ approval: { mode: 'global' } }],
      servers: [{ status: 'imported' }, { name: 'Notion', status: 'skipped' }],
    });
  });

  test('fills in a host, but not with a secret, and skips a synced entry', async () => {
    const mcpServers = {
      host: { ...http, url: 'https://${CRM_HOST}/mcp' },
      leak: { ...http, url: 'https://${API_TOKEN}.example/mcp' },
      foreign: { ...http, headers: { Key: '${config:key}' } },
      synced: { command: 'node', args: ['bin/patchbay.cjs', 'run', 'crm'] },
    };
    const env = { CRM_HOST: 'crm.example', API_TOKEN: 'abc' };
    const { entries, servers } = await imported({ '.mcp.json': { mcpServers } }, env, '--yes');
    expect(entries).toMatchObject([{ url }]);
    expect(servers.map(({ status }) => status)).toEqual([
      'imported',
      'failed',
      'failed',
      'skipped',
    ]);
    expect(servers[0].notes.join()).toContain('CRM_HOST');
  });

  test('takes no other command with the word run for a synced entry', async () => {
    const mcpServers = { a: { command: 'uv', args: ['run', '/srv/patchbay-demo/server.py'] } };
    expect((await imported({ '.mcp.json': { mcpServers } })).entries).toHaveLength(1);
  });

  test('says which variable will go to a URL', async () => {
    const mcpServers = { a: { ...http, headers: { Key: '${KEY}' } } };
    const { servers } = await imported({ '.mcp.json': { mcpServers } });
    const reason = `A person must agree to send the value of KEY to ${url}. --yes agrees to that.`;
    expect(servers).toMatchObject([{ status: 'failed', reason }]);
  });

  test("says that another program's file is not supported", async () => {
    const { error } = await imported({
      'librechat.yaml': `mcpServers:\n  a:\n    url: ${url}\n`,
    });
    expect(error).toContain('not supported');
  });
});

describe('export', () => {
  const guarded = {
    name: 'my.crm',
    url,
    toolFilter: allows('files.read'),
    approval: { mode: 'global' },
  };

  test("puts OpenCode's rules last in permission, in its spelling", async () => {
    const { file } = await exported('opencode', [guarded], {
      tools: { 'my_crm_*': false, my_crm_erase: true },
      permission: { my_crm_files_read: 'allow', 'my_crm_*': 'ask', '*': 'allow' },
    });
    expect([file.tools, ...Object.entries(file.permission)]).toEqual([
      {},
      ['*', 'allow'],
      ['my_crm_*', 'deny'],
      ['my_crm_files_read', 'ask'],
    ]);
  });

  test("asking for all undoes none of OpenCode's denials", async () => {
    const { file } = await exported(
      'opencode',
      [{ name: 'crm', url, approval: { mode: 'global' } }],
      {
        mcp: { crm_eu: { type: 'remote', url } },
        permission: { crm_erase: 'deny', crm_eu_erase: 'deny' },
      },
    );
    expect(Object.entries(file.permission)).toEqual([
      ['crm_*', 'ask'],
      ['crm_erase', 'deny'],
      ['crm_eu_*', 'allow'],
      ['crm_eu_erase', 'deny'],
    ]);
  });

  test('a rule that hid a server with a longer name still hides it', async () => {
    const { file } = await exported('opencode', [{ name: 'crm', url, toolFilter: allows('a') }], {
      mcp: { crm_eu: { type: 'remote', url } },
      permission: { 'crm_*': 'deny' },
    });
    expect(file.permission).toEqual({ 'crm_*': 'deny', crm_a: 'allow', 'crm_eu_*': 'deny' });
  });

  test('a count of tokens is not replaced as a secret', async () => {
    const mcpServers = { a: { command: 'x', env: { MAX_TOKENS: '6000' } } };
    const { cli } = await imported({ '.mcp.json': { mcpServers } });
    expect(await cli.json('export --to claude-code --out .mcp.json')).toMatchObject({
      ok: true,
      diff: '',
    });
  });

  test('an edit reaches the entry under its old name, and other servers are named', async () => {
    const mcpServers = { 'acme/notes': { url, autoApprove: ['read'] }, gone: { url } };
    const entry = { name: 'acme_notes', url, approval: { mode: 'global' } };
    const { file, onlyInFile } = await exported('kiro', [entry], { mcpServers });
    expect(file.mcpServers).toEqual({ ...mcpServers, 'acme/notes': { url, autoApprove: [] } });
    expect(onlyInFile).toEqual(['gone']);
  });

  test('two names that a client takes for one do not overwrite each other', async () => {
    const entries = [
      { name: 'a.b', url },
      { name: 'a b', url: `${url}2` },
    ];
    const { file, servers } = await exported('claude-code', entries, {});
    expect([file.mcpServers, servers[1].status]).toEqual([{ a_b: http }, 'skipped']);
  });

  test("Cline's command line cannot hold an approval", async () => {
    const entries = [{ name: 'a', url, approval: { mode: 'global' } }];
    const name = 'data/settings/cline_mcp_settings.json';
    expect(await exported('cline', entries, {}, name)).toMatchObject({
      ok: false,
      servers: [{ lost: ['approval'] }],
    });
  });

  test('a change of kind leaves no field of the old one', async () => {
    const mcpServers = { a: { ...http, headersHelper: 'x', oauth: {}, alwaysLoad: true } };
    const entry = { name: 'a', transport: 'stdio', command: 'x' };
    const { file } = await exported('claude-code', [entry], { mcpServers });
    expect(file.mcpServers.a).toEqual({ type: 'stdio', command: 'x', args: [], alwaysLoad: true });
  });

  test('only a literal secret is replaced, and that is reported', async () => {
    const crm = (token) => ({
      url,
      headers: { Authorization: `Bearer ${token}`, Accept: 'text/plain' },
    });
    const { cli } = await imported({ '.cursor/mcp.json': { mcpServers: { crm: crm(MARKER) } } });
    const { stdout } = await cli.run('export --to cursor --out .cursor/mcp.json');
    expect(stdout).toContain('A reference replaces the secret in Authorization.');
    expect(cli.servers('.cursor/mcp.json').crm).toEqual({
      url,
      headers: { Authorization: '${env:CRM_AUTHORIZATION}', Accept: 'text/plain' },
    });
  });

  test('a reference with the prefix "Bearer " gets it once', async () => {
    const cli = project();
    const input = JSON.stringify({ token: { env: 'T', prefix: 'Bearer ' } });
    const { id } = await cli.json(
      ['credentials', 'add', '--type', 'httpBearerAuth', '--url', url],
      { input },
    );
    await cli.run(['add', url, '--credential', id, '--no-verify']);
    expect((await cli.run('export --to claude-code --allow-lossy')).stdout).toContain(
      '"Bearer ${T}"',
    );
  });
});
