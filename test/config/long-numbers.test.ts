import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseValue } from '../../src/config/edit/document.js';
import { parseExact, stringifyExact } from '../../src/system/exact-json.js';
import { maskSecrets } from '../../src/system/mask.js';
import { tempDir } from '../support/cleanup.js';
import { inProcess } from '../support/rest.js';

const ID = '1234567890123456789';
const LONG = `[-${ID},0.1234567890123456789012,1e400]`;
const FILES = {
  'a.json': `{"id": ${ID}, "map": {"a": 1}}`,
  'a.jsonc': `// top\n{\n  "id": ${ID},\n  "map": {"a": 1},\n}`,
  'a.yaml': `id: ${ID} # kept\nmap:\n  a: 1\n`,
  'a.yml': `{ id: ${ID}, map: { a: 1 } }\n`,
};

test.each([...Object.keys(FILES), 'the store'])(
  'patches and undo are exact in %s',
  async (name) => {
    const agentsDir = FILES[name] && tempDir({ [name]: FILES[name] });
    const api = inProcess({ agentsDir });
    if (!agentsDir) await api.create('a', FILES['a.json']);
    const read = async () => (await api.read('a')).text;
    const first = `{"id":${ID},"map":{"a":1}}`;
    expect(await read()).toBe(first);

    const operations = `[{"op":"copy","from":"/id","path":"/map"},{"op":"remove","path":"/id"},
    {"op":"add","path":"/long","value":${LONG}},{"op":"test","path":"/map","value":${ID}.0}]`;
    expect((await api.patch('a', operations)).status).toBe(200);
    expect(await read()).toBe(`{"map":${ID},"long":${LONG}}`);
    if (agentsDir) expect(readFileSync(join(agentsDir, name), 'utf8')).not.toMatch(/exact|['"]\d/);
    const near = await api.patch('a', '[{"op":"test","path":"/map","value":1234567890123456790}]');
    expect(near.body.errors[0].code).toBe('test_failed');
    const inside = await api.patch('a', [{ op: 'add', path: '/map/a', value: 1 }]);
    expect(inside.body.errors[0].code).toBe('path_not_found');

    await api.post('/agents/a/undo');
    expect([first, `{"map":{"a":1},"id":${ID}}`]).toContain(await read());
  },
);

test('a long number does not pass for an object in an entry', async () => {
  const api = inProcess();
  await api.create('a');
  const entry = `{"name":"s","url":"https://s.example/mcp","metadata":${ID}}`;
  const add = `[{"op":"add","path":"/mcpServers/-","value":${entry}}]`;
  expect((await api.patch('a', add, '?noVerify=true')).text).toContain('metadata');
  expect((await api.read('a')).text).toBe('{}');
});

test("a host's store is given no number that it would round", async () => {
  let config = {};
  async function compareAndSwap(_hash, next) {
    config = next;
    return true;
  }
  const open = () => ({ read: async () => config, compareAndSwap });
  const api = inProcess({ agentStores: { list: () => ['a'], open } });
  const put = await api.send('PUT', '/agents/a/config', `{"id":${ID}}`, { 'if-match': '*' });
  const patch = await api.patch('a', `[{"op":"add","path":"/id","value":${ID}}]`);
  for (const { text } of [put, patch]) expect(text).toContain('would be rounded');
  expect(config).toEqual({});
});

test("YAML's own spellings, aliases and keys keep their digits", async () => {
  const yaml = `a: &a +0${ID}\nb: *a\nc: 0xFFFFFFFFFFFFFFFF\nd: .${ID}\n${ID}: 1.50\n`;
  expect(stringifyExact(await parseValue(yaml, 'a.yaml'))).toBe(
    `{"a":${ID},"b":${ID},"c":18446744073709551615,"d":0.${ID},"${ID}":1.5}`,
  );
});

test('ordinary numbers stay numbers, and text stays text', () => {
  const text = `{"$exactNumber":"${ID}"}`;
  const value = [0.1 + 0.2, 2 ** 53 - 1, 1e19, Number.MAX_VALUE, 5e-324, `:${ID}`, text];
  expect(parseExact(stringifyExact(value))).toEqual(value);
  expect(parseExact('[0.00000000000000000, 1.50000000000000000]')).toEqual([0, 1.5]);
});

test('a password that is a long number is masked', () => {
  expect(stringifyExact(maskSecrets(parseExact(`{"password":${ID}}`)))).not.toMatch(/\d/);
});
