import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { buildSync } from 'esbuild';
import { tempDir } from '../support/cleanup.js';
import { root } from '../support/needs.js';
import { node } from '../support/processes.js';
import { EVERYTHING, mcpServer } from '../support/servers.js';

const APP = `
import { configFile, createPatchbay, memoryStore } from 'mcp-patchbay';
import { createHandler } from 'mcp-patchbay/http';

async function main(url, script) {
  const network = { allowHosts: ['127.0.0.1'] };
  const patchbay = createPatchbay({ store: memoryStore(), secretKey: 'k'.repeat(32), network, audit: true });
  const servers = {
    'agent.jsonc': [{ name: 'a', url }, 'a_read'],
    'agent.yaml': [{ name: 'b', transport: 'stdio', command: process.execPath, args: [script] }, 'b_echo'],
  };
  for (const [file, [value, tool]] of Object.entries(servers)) {
    const config = configFile(file);
    const builder = patchbay.builder({ config, ask: () => ({ approved: true }) });
    const written = await builder.config.patch({ operations: [{ op: 'add', path: '/mcpServers/-', value }] });
    if (!written.ok) throw new Error(JSON.stringify(written));
    await (await patchbay.connect(config)).tools[tool].run({ message: 'hi' });
  }
  const request = new Request('http://localhost/v1/audit?type=tool.call', { headers: { authorization: 't' } });
  console.log(await (await createHandler({ patchbay, token: 't' }).fetch(request)).text());
  await patchbay.close();
}
main(...process.argv.slice(2));
`;

test.each([
  ['cjs', 'app.cjs'],
  ['esm', 'app.mjs'],
])('a plain %s bundle with its own store runs without node_modules', async (format, name) => {
  const { url } = await mcpServer();
  const cwd = tempDir({
    'agent.jsonc': '// Kept.\n{ "mcpServers": [] }\n',
    'agent.yaml': '# Kept.\nmcpServers: []\n',
  });
  buildSync({
    stdin: { contents: APP, resolveDir: root },
    outfile: join(cwd, name),
    bundle: true,
    platform: 'node',
    format,
    logLevel: 'error',
  });
  const env = { NODE_PATH: '' };
  const result = await node([name, url, EVERYTHING], { cwd, env }).done;
  expect(result).toMatchObject({ code: 0, stderr: '' });
  expect(JSON.parse(result.stdout).entries).toMatchObject([
    { tool: 'echo', ok: true },
    { tool: 'read', ok: true },
  ]);
  expect(readFileSync(join(cwd, 'agent.yaml'), 'utf8')).toMatch(/^# Kept.[\s\S]*name: b/);
});
