// A whole MCP call to `patchbay host`, against starting the same script directly.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { bundlesAt } from '../dist/bundles/library.js';
import { findProgram } from '../dist/system/find-program.js';
import { BIN, folder, median, race, report, run, shown, skip, timed } from './measure.mjs';

const GO = 'fmt.Printf("%q", inputs["word"])';
const TOOLS = {
  run: `echo "\\"$INPUT_WORD\\""`,
  script: 'return word',
  py: 'print(json.dumps(inputs["word"]))',
  go: GO,
};
const definition = (language) => ({
  description: 'x',
  inputs: { word: {} },
  [language]: TOOLS[language],
});
const cwd = folder({
  'kit.json': JSON.stringify(
    Object.fromEntries(Object.keys(TOOLS).map((language) => [language, definition(language)])),
  ),
  'a.sh': TOOLS.run,
  'a.cjs': 'console.log(JSON.stringify(JSON.parse(require("fs").readFileSync(0, "utf8")).word))',
  'a.py': `import json, sys\ninputs = json.load(sys.stdin)\n${TOOLS.py}`,
  'a.go': `package main\nimport ("encoding/json"; "fmt"; "os")\nfunc main() { var inputs map[string]any; json.NewDecoder(os.Stdin).Decode(&inputs); ${GO} }`,
});
// A version manager's shim, or a variable that loads certificates, would slow the bare side and flatter ours.
const python =
  findProgram('python3') &&
  (await run('python3', ['-c', 'import sys; print(sys.executable, end="")']));
delete process.env.NODE_EXTRA_CA_CERTS;
const BARE = {
  run: ['bash', 'a.sh'],
  script: [process.execPath, 'a.cjs'],
  py: [python, 'a.py'],
  go: ['go', 'run', 'a.go'],
};

const client = new Client(
  { name: 'bench', version: '1' },
  { versionNegotiation: { mode: 'auto' } },
);
await client.connect(
  new StdioClientTransport({
    command: process.execPath,
    args: [BIN, 'host', join(cwd, 'kit.json')],
    env: process.env,
  }),
);
for (const [name, [command, ...args]] of Object.entries(BARE)) {
  if (!command || !findProgram(command)) {
    skip(`\`${name}\``, 'its interpreter is not on PATH');
    continue;
  }
  const [ours, bare] = await race(name === 'run' ? 301 : 61, [
    async () =>
      assert.equal(
        (await client.callTool({ name, arguments: { word: 'hi' } })).structuredContent,
        'hi',
      ),
    async () =>
      assert.equal(
        (
          await run(command, args, { cwd, input: '{"word":"hi"}', env: { INPUT_WORD: 'hi' } })
        ).trim(),
        '"hi"',
      ),
  ]);
  const detail = `${shown(ours)} ms, ${shown(bare)} ms`;
  if (name === 'go') report('`go`, speed over `go run`', bare / ours, { atLeast: 5, detail });
  else
    report(`\`${name}\`, time over a bare spawn`, ours / bare, {
      atMost: name === 'run' ? 2.5 : 1.3,
      detail,
    });
}
await client.close();

async function loading(length) {
  const times = [];
  for (let round = 0; round < 5; round++) {
    const dir = folder(
      Object.fromEntries(
        Array.from({ length }, (_, i) => [
          `kit/t${i}.yaml`,
          `t${i}:\n  description: x\n  run: echo\n`,
        ]),
      ),
    );
    times.push(
      await timed(async () => assert.equal((await bundlesAt([dir]))[0].tools.length, length)),
    );
  }
  return median(times);
}
const [large, small] = [await loading(10_000), await loading(1000)];
report('Loading 10,000 tools, time per tool over 1,000', large / small / 10, {
  atMost: 1.5,
  detail: `${shown(large)} ms, ${shown(small)} ms`,
});
