// `patchbay check --offline` over a fleet, and what enforcing pins adds to connecting an agent.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { configFile, createPatchbay } from 'mcp-patchbay';
import { at, BIN, folder, race, report, run, serve, shown } from './measure.mjs';

const { url } = await serve([at('bench/fixtures/team-server.mjs')]);
const reading = ['get_ticket', 'list_ticket', 'get_comment', 'list_comment'];
const writing = ['create_ticket', 'update_ticket', 'create_comment', 'update_comment'];
const mcpServers = ['support', 'billing', 'roadmap'].map((name) => ({
  name,
  url: `${url}/${name}`,
  toolFilter: { mode: 'allow', tools: [...reading, ...writing] },
  approval: { mode: 'selected', tools: writing },
}));
const agentText = (i) =>
  JSON.stringify({ name: `Agent ${i}`, model: 'openai/gpt-4o', mcpServers }, null, 2);

const [locked, unlocked] = [0, 1].map((i) => join(folder({ 'a.json': agentText(i) }), 'a.json'));
await run(process.execPath, [BIN, 'lock', '--yes', '--config', locked]);
const lockText = readFileSync(`${locked}.lock`, 'utf8');

function contendersFor(length) {
  const files = {};
  for (let i = 0; i < length; i++) {
    files[`agent-${i}.json`] = agentText(i);
    files[`agent-${i}.json.lock`] = lockText;
  }
  const cwd = folder(files);
  async function ours() {
    const said = await run(process.execPath, [BIN, 'check', '--offline', '.'], { cwd });
    assert(said.startsWith(`${length.toLocaleString('en-US')} agent`), said);
  }
  return [ours, () => run(process.execPath, [at('bench/fixtures/bare-check.mjs'), cwd])];
}

const [one, thousand] = [contendersFor(1), contendersFor(1000)];
const [oursOne, bareOne, oursSmall, bareSmall] = await race(7, [...one, ...thousand]);
const [small, bare] = [oursSmall - oursOne, bareSmall - bareOne];
const inMs = (...times) => times.map((ms) => `${shown(ms)} ms`).join(', ');
report('Checking 1,000 agents offline, over a bare script', small / bare, {
  atMost: 3,
  detail: `${inMs(small, bare)}; each lock has 24 tools in ${shown(lockText.length / 1024)} KiB`,
});

const times = await race(3, [thousand[0], contendersFor(10_000)[0]]);
const [tenth, whole] = times.map((ms) => ms - oursOne);
report('Time per agent at 10,000, over 1,000', whole / tenth / 10, {
  atMost: 1.5,
  detail: inMs(whole, tenth),
});

const patchbay = createPatchbay({ network: { allowHosts: [new URL(url).host] } });
const connecting = (file) => async () => {
  const agent = await patchbay.connect(configFile(file));
  assert.equal(Object.keys(agent.tools).length, 24);
  await agent.close();
};
const [withPins, without] = await race(200, [connecting(locked), connecting(unlocked)]);
report('Connecting with pins, over without', withPins / without, {
  atMost: 1.1,
  detail: inMs(withPins, without),
});
await patchbay.close();
process.exit();
