// An import and then an export to the same file leave it as it was.

import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { exportTo } from '../../src/clients/export.js';
import { clientNamed, readClientFile, serversIn } from '../../src/clients/files.js';
import { planImport } from '../../src/clients/import.js';
import { storedConfig } from '../../src/config/stored.js';
import { OPERATOR } from '../../src/context/trust.js';
import { openCore } from '../../src/core.js';
import { memoryStore } from '../../src/index.js';
import { tempDir } from '../support/cleanup.js';
import { fuzz } from '../support/fuzz.js';

const some = (fields) => fc.record(fields, { requiredKeys: [] });
const one = fc.constantFrom;
const merged = (...parts) => fc.tuple(...parts).map((all) => Object.assign({}, ...all));
const tools = fc.subarray(['read', 'write', 'a.b', 'files_delete']);
const names = one('crm', 'acme/notes', 'my.crm', 'my crm', 'Café', 'MCP Client');
const url = one('https://crm.example/mcp', 'https://crm.example/sse', 'https://crm.example');
const args = one([], ['-y', 'two words'], ['${workspaceFolder}/x'], ['${DIR:-/srv/data}']);
const env = one({}, { MODE: 'a', PORT: 1 }, { API_KEY: '${env:KEY}' }, { TOKEN: '${TOKEN}' });
const headers = one(
  {},
  { 'X-Tenant': 'acme' },
  { Authorization: 'Basic ${input:login}' },
  { Authorization: 'Bearer ${T}', Accept: 'text/plain' },
);
const connection = fc.oneof(
  merged(fc.record({ url }), some({ type: one('http', 'sse', 'streamable-http'), headers })),
  merged(
    fc.constant({ command: 'node' }),
    some({ type: one('stdio'), args, env, cwd: one('/srv') }),
  ),
  fc.constant({
    command: 'npx',
    args: ['mcp-remote@latest', 'https://crm.example/mcp', '--ignore-tool', 'write'],
  }),
);
const extras = some({
  mystery: one(1),
  disabled: fc.boolean(),
  timeout: one(60),
  description: one('Notes'),
});
const mapOf = (entry) =>
  fc.dictionary(names, entry, { minKeys: 1, maxKeys: 3, noNullPrototype: true });
const servers = (own = {}) => mapOf(merged(connection, extras, some(own)));
const under = (key, own) => fc.record({ [key]: servers(own) });
const ruleKeys = one('*', 'crm_*', 'crm_read', 'my_crm_*', 'my_crm_files_delete', 'bash');

const FILES = {
  'claude-desktop': under('mcpServers'),
  'claude-code': under('mcpServers'),
  cursor: under('mcpServers', { disabledTools: tools }),
  vscode: under('servers'),
  windsurf: under('mcpServers', { disabledTools: tools }),
  gemini: under('mcpServers', { includeTools: tools, excludeTools: tools, trust: fc.boolean() }),
  zed: under('context_servers', { source: one('custom') }),
  cline: under('mcpServers', { autoApprove: tools }),
  kiro: under('mcpServers', { autoApprove: tools, disabledTools: tools }),
  roo: under('mcpServers', { alwaysAllow: tools, disabledTools: tools }),
  'copilot-cli': under('mcpServers', { tools }),
  codex: under('mcp_servers', {
    enabled_tools: tools,
    startup_timeout_sec: one(0.5, 600),
    default_tools_approval_mode: one('writes'),
    tools: one({ read: { approval_mode: 'approve' } }),
  }),
  opencode: fc.record({
    mcp: mapOf(merged(fc.record({ type: one('remote'), url }), extras)),
    tools: fc.dictionary(ruleKeys, fc.boolean()),
    permission: fc.dictionary(ruleKeys, one('allow', 'ask', 'deny')),
  }),
  'n8n-workflow': fc.record({
    nodes: fc.uniqueArray(
      fc.record({
        name: names,
        type: one('@n8n/n8n-nodes-langchain.mcpClientTool'),
        typeVersion: one(1, 1.2),
        parameters: merged(
          fc.record({ sseEndpoint: url }),
          some({
            include: one('selected', 'except'),
            includeTools: tools,
            excludeTools: tools,
            authentication: one('bearerAuth'),
            mystery: one(1),
          }),
        ),
      }),
      { selector: ({ name }) => name, minLength: 1, maxLength: 3 },
    ),
  }),
};

function toToml(value) {
  if (typeof value !== 'object' || Array.isArray(value)) return JSON.stringify(value);
  const pairs = Object.entries(value).map(([key, each]) => `"${key}" = ${toToml(each)}`);
  return `{ ${pairs.join(', ')} }`;
}

test.each(Object.entries(FILES))(
  '%s keeps every byte, and reports unknown keys',
  async (id, files) => {
    const client = clientNamed(id);
    const dir = tempDir();
    const file = join(dir, 'client');
    let imported = 0;
    const property = fc.asyncProperty(files, async (document) => {
      const text =
        id === 'codex'
          ? `mcp_servers = ${toToml(document.mcp_servers)}\n`
          : JSON.stringify(document, null, 3);
      writeFileSync(file, text);
      const core = openCore({ store: memoryStore(), home: dir });
      const config = storedConfig({ store: core.store, scope: 'default' }, 'a');
      const context = core.contextFor({ config }, OPERATOR);
      const { limits } = context;
      const found = await serversIn(
        file,
        await readClientFile(file, client, limits),
        client,
        limits,
      );
      const options = { noVerify: true, allowLossy: true, allowVariables: true };
      const plan = await planImport(context, found, options);
      expect(await plan.write({ noVerify: true })).toMatchObject({ ok: true });
      const entries = Object.values(document[client.container]);
      for (const [index, { status, notes }] of plan.servers.entries()) {
        if (status !== 'imported') continue;
        imported++;
        const { mystery } = entries[index].parameters ?? entries[index];
        expect(notes.join().includes('"mystery"')).toBe(Boolean(mystery));
      }
      const result = await exportTo(context, client, file, {});
      expect(result).toMatchObject({ ok: true, diff: '' });
      expect(result.servers.filter(({ status }) => status !== 'exported')).toEqual([]);
      expect(readFileSync(file, 'utf8')).toBe(text);
    });
    await fc.assert(property, fuzz(40));
    expect(imported).toBeGreaterThan(20);
  },
);
