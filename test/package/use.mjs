// Runs in an empty project that has only this package installed, and none of its optional peers.
import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { configFile } from 'mcp-patchbay';

const bin = 'node_modules/.bin/patchbay';
const env = { ...process.env, PATCHBAY_TOKEN: 'sesame' };
const json = (args, input) => JSON.parse(execFileSync(bin, [...args, '--json'], { env, input }));

async function whileRunning(args, work) {
  const child = spawn(bin, [...args, '--port', '0', '--json'], {
    env,
    stdio: ['ignore', 'pipe', 'ignore'],
  });
  try {
    const [printed] = await once(child.stdout, 'data', { signal: AbortSignal.timeout(30_000) });
    await work(JSON.parse(printed).url);
  } finally {
    child.kill();
  }
}

assert.equal(json(['search', 'jira']).results[0].name, 'atlassian');

await whileRunning(['host', 'text.yaml', '--transport', 'streamable-http'], async (url) => {
  const { id } = json(['credentials', 'add', '--type', 'httpBearerAuth', '--url', url], 'sesame');
  json(['add', url, '--name', 'text', '--credential', id]);
  assert.deepEqual((await configFile('agent.json').read()).mcpServers[0].toolFilter.tools, [
    'count-words',
    'slugify',
  ]);
  assert.equal(
    json(['call', 'text', 'count-words', '{"text": "a b"}', '--yes']).structuredContent.words,
    2,
  );
});

await whileRunning(['serve'], async (url) => {
  for (const path of ['/', '/app.js', '/app.css', '/openapi.json'])
    assert.equal((await fetch(url + path)).status, 200);
});
