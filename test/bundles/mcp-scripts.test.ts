import { existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { bundlesAt } from '../../src/bundles/library.js';
import { scripts } from '../support/bundles.js';
import { setEnv, tempDir } from '../support/cleanup.js';
import { hosting } from '../support/clients.js';
import { needs } from '../support/needs.js';
import { isAlive, pidIn, until } from '../support/processes.js';
import { MARKER } from '../support/servers.js';
import { kitOf } from './in-process.js';

const host = (tools, options) => hosting({ 'kit.yaml': scripts(tools) }, options);
/** In this process, which is far cheaper than a host. The scripts run in `dir`. */
function direct(tools, options) {
  const kit = kitOf({ 'kit.yaml': scripts(tools) }, options);
  setEnv({ GITHUB_WORKSPACE: kit.dir });
  return kit;
}
const load = async (files, path) => (await bundlesAt([join(tempDir(files), path)]))[0];
const namesOf = ({ tools }) => tools.map(({ name }) => name);

const inputs = { 'the-word': { required: true }, times: { type: 'number', default: 2 } };
const LANGUAGES = {
  script: [
    [],
    'console.log("noise"); return { said: the_word.repeat(times) };',
    'await new Promise(() => setInterval(() => {}, 99));',
  ],
  run: [
    ['bash'],
    'node -p "JSON.stringify({ said: process.env.INPUT_THE_WORD.repeat(process.env.INPUT_TIMES) })"',
    'sleep 300',
  ],
  py: [
    ['python3'],
    'print(json.dumps({"said": inputs["the-word"] * inputs["times"]}))',
    'import time; time.sleep(300)',
  ],
  go: [
    ['go'],
    'import "strings"\njson.NewEncoder(os.Stdout).Encode(map[string]any{"said": strings.Repeat(inputs["the-word"].(string), int(inputs["times"].(float64)))})',
    'import "time"\ntime.Sleep(time.Hour)',
  ],
};

describe('hosted for clients of SDK 1 and 2', () => {
  const tools = {
    split: {
      'input-schema': { type: 'string' },
      'output-schema': { type: 'array', minItems: 2 },
      script: 'return input.split(",")',
    },
  };
  for (const [language, [, code, forever]] of Object.entries(LANGUAGES)) {
    tools[`say-${language}`] = { inputs, [language]: code };
    tools[`wait-${language}`] = { timeout: 1, [language]: forever };
  }
  const listed = async (client, name) => (await client.tools()).find((tool) => tool.name === name);
  let older;
  let modern;
  let waits;
  beforeAll(async () => {
    // One cache for both, so that Go compiles once.
    const env = { PATCHBAY_HOME: tempDir() };
    [older, modern] = await Promise.all([1, 2].map((sdk) => host(tools, { sdk, env })));
    // The timeouts pass side by side.
    waits = new Map(Object.keys(LANGUAGES).map((each) => [each, modern.value(`wait-${each}`)]));
    for (const waiting of waits.values()) waiting.catch(() => {});
  });

  for (const [language, [programs]] of Object.entries(LANGUAGES)) {
    needs(...programs).test(
      `a ${language} tool is listed and called, and its timeout holds`,
      async () => {
        const word = 'é "$(exit 9)"; `x`\n';
        const said = { said: word + word };
        for (const client of [older, modern]) {
          expect(await listed(client, `say-${language}`)).toMatchObject({
            inputSchema: { required: ['the-word'] },
          });
          expect(await client.call(`say_${language}`, { 'the-word': word })).toMatchObject({
            structuredContent: said,
            content: [{ text: JSON.stringify(said) }],
          });
        }
        expect((await waits.get(language)).error).toContain('timed out after 1 s');
      },
      180_000,
    );
  }

  test('a misspelt name is answered with the nearest', async () => {
    expect((await modern.value('splt')).error).toContain('Nearest: "split"');
  });

  test('a schema that is not an object is wrapped as each era needs it, and checked both ways', async () => {
    expect(await listed(older, 'split')).toMatchObject({
      inputSchema: { required: ['input'] },
      outputSchema: { required: ['output'] },
    });
    expect((await listed(modern, 'split')).outputSchema).toEqual({ type: 'array', minItems: 2 });
    const content = [{ text: '["a","b"]' }];
    expect(await older.call('split', { input: 'a,b' })).toMatchObject({
      content,
      structuredContent: { output: ['a', 'b'] },
    });
    expect(await modern.call('split', { input: 'a,b' })).toMatchObject({
      content,
      structuredContent: ['a', 'b'],
    });
    expect((await modern.value('split', { input: 1 })).error).toContain('must be string');
    expect((await modern.value('split', { input: 'a' })).error).toContain('output schema');
  });
});

test('a bad argument or a failed script is a result that a model can read', async () => {
  const { value } = direct({
    pick: {
      inputs: {
        size: { enum: ['s', 'm'], required: true },
        tags: { type: 'array', items: { type: 'number' } },
        note: {},
      },
      script: 'throw new Error("out of " + size)',
    },
  });
  expect((await value('pick')).error).toContain("required property 'size'");
  expect((await value('pick', { size: 'xl' })).error).toContain('["s","m"]');
  expect((await value('pick', { size: 's', tags: ['1'] })).error).toContain(
    '/tags/0 must be number',
  );
  expect((await value('pick', { size: 's', note: 'x'.repeat(10_241) })).error).toContain(
    '10240 bytes',
  );
  expect((await value('pick', { size: 's' })).error).toContain('out of s');
});

test('only declared variables reach a tool, and secrets are masked', async () => {
  const env = {
    KEY: '${{ secrets.UNSET || secrets.SET }}',
    MODE: "${{ vars.UNSET || 'plain' }}",
    OURS: '${{ env.PATCHBAY_TOKEN }}',
  };
  const script =
    'const { KEY, MODE, OURS, OTHER, SET } = process.env; return { KEY, length: KEY.length, MODE, OURS, OTHER, SET }';
  const { value } = await host(
    { show: { env, script }, fail: { env, script: 'throw process.env.KEY' } },
    { env: { SET: MARKER, OTHER: 'x', PATCHBAY_TOKEN: 'x' } },
  );
  expect(await value('show')).toEqual({
    KEY: '[REDACTED]',
    length: MARKER.length,
    MODE: 'plain',
    OURS: '',
  });
  expect((await value('fail')).error).toMatch(/\[REDACTED\]$/);
});

needs('bash').describe('a run tool', () => {
  test('returns its streams and outputs when it prints no JSON', async () => {
    const { value } = direct({
      plain: {
        inputs: { list: { type: 'array' } },
        run: 'echo "$INPUT_LIST"; echo "n=1=2" >> "$GITHUB_OUTPUT"',
      },
      split: {
        run: "printf '\\xc3'; printf '\\xc3' >&2; sleep 0.1; printf '\\xa9'; printf '\\xa9' >&2",
      },
      reader: { run: 'cat; echo end' },
      flood: { run: 'yes' },
    });
    expect(await value('plain', { list: ['a', 'b'] })).toEqual({
      stdout: 'a,b\n',
      stderr: '',
      outputs: { n: '1=2' },
    });
    expect(await value('split')).toMatchObject({ stdout: 'é', stderr: 'é' });
    expect(await value('reader')).toMatchObject({ stdout: 'end\n' });
    expect((await value('flood')).error).toContain('10 MiB');
  });

  const stubborn = 'trap "" TERM; sleep 300 & echo $! > pid; wait';

  test('leaves no child after a timeout', async () => {
    const { at, call } = direct({ wait: { timeout: 1, run: stubborn } });
    await call('wait');
    const pid = await pidIn(at('pid'));
    await until(() => !isAlive(pid), 5000);
  });

  test('leaves no child after a cancellation, or after the end of the host', async () => {
    const { cli, client, call } = await host({ wait: { timeout: 300, run: stubborn } });
    const file = join(cli.dir, 'pid');
    for (const end of [(controller) => controller.abort(), () => client.close()]) {
      const controller = new AbortController();
      const calling = call('wait', {}, { signal: controller.signal }).catch(() => {});
      const pid = await pidIn(file);
      await end(controller);
      await calling;
      await until(() => !isAlive(pid), 5000);
      rmSync(file);
    }
  });

  test('is given the install command for a system package that is missing', async () => {
    const { at, value } = direct({
      needy: { dependencies: ['no-such-package'], run: 'touch ran' },
    });
    expect((await value('needy')).error).toMatch(/Run: .* no-such-package/);
    expect(existsSync(at('ran'))).toBe(false);
  });
});

describe('loading', () => {
  const one = (description) => ({ description, script: 'return 1' });
  const workflow = (frontmatter, body = '') => `---\n${JSON.stringify(frontmatter)}\n---\n${body}`;

  test('takes a bare map, JSON, and both keys of a workflow, and nothing from its body', async () => {
    expect(namesOf(await load({ 'a.json': { x: one('x') } }, 'a.json'))).toEqual(['x']);
    const text = workflow(
      {
        on: 'push',
        steps: [{ run: 'x' }],
        'safe-inputs': { mode: 'http', old: one('o') },
        'mcp-scripts': { fresh: one('f') },
      },
      scripts({ body: one('b') }),
    );
    expect(await load({ 'a.md': `\ufeff${text.replaceAll('\n', '\r\n')}` }, 'a.md')).toMatchObject({
      tools: [{ name: 'fresh' }, { name: 'old' }],
      problems: [],
    });
  });

  test('follows local imports with their parameters, where the first definition wins', async () => {
    const { tools, problems } = await load(
      {
        '.github/workflows/main.md': workflow({
          imports: [{ uses: 'shared/a.md', with: { who: 'us' } }, 'missing.md?'],
          'mcp-scripts': { x: one('main') },
        }),
        '.github/workflows/shared/a.md': workflow({
          'import-schema': { who: { type: 'string', required: true } },
          imports: ['shared/b.md#Tools'],
          'mcp-scripts': { x: one('a'), y: one('${{ github.aw.import-inputs.who }}') },
        }),
        '.github/workflows/shared/b.md': workflow({
          imports: ['../main.md'],
          'mcp-scripts': { z: one('b') },
        }),
      },
      '.github/workflows/main.md',
    );
    expect(tools.map(({ description }) => description)).toEqual(['main', 'us', 'b']);
    expect(problems).toMatchObject([{ message: expect.stringContaining('cycle') }]);
  });

  test('reports a bad tool or file with its line and field, and loads the rest', async () => {
    const text =
      'good:\n  description: x\n  script: "1"\nbad:\n  description: x\n  scrpit: x\ntwins:\n  description: x\n  run: x\n  inputs: { a-b: {}, a_b: {} }\n';
    const bundle = await load({ 'dir/kit/a.yaml': text, 'dir/kit/b.yaml': 'a: 1\nb: [' }, 'dir');
    expect(namesOf(bundle)).toEqual(['good']);
    expect(bundle.problems).toMatchObject([
      { line: 6, field: 'bad.scrpit', message: expect.stringContaining('"script"') },
      { line: 10, field: 'twins.inputs.a_b' },
      { line: 2, file: expect.stringContaining('b.yaml') },
    ]);
  });
});

needs('bash').test(
  'long integers, late output and work that was not awaited are not lost',
  async () => {
    const { at, call, value } = direct({
      id: { run: 'echo \'{"id":1234567890123456789}\'' },
      late: {
        inputs: { repo: { default: null } },
        run: 'exec > >(sleep 0.7; cat); echo "${INPUT_REPO:-own}"',
      },
      loose: {
        inputs: { module: {} },
        script:
          'setTimeout(() => { require("fs").writeFileSync("f", module); console.log("late") }, 50); return 1',
      },
    });
    expect((await call('id')).content[0].text).toBe('{"id":1234567890123456789}');
    expect(await value('late')).toMatchObject({ stdout: 'own\n' });
    expect([await value('loose', { module: 'hello' }), readFileSync(at('f'), 'utf8')]).toEqual([
      1,
      'hello',
    ]);
  },
);
