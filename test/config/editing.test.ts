import { chmodSync, lstatSync, readdirSync, readFileSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { stringify as toToml } from 'smol-toml';
import YAML from 'yaml';
import { documentOf, parseDocument } from '../../src/config/edit/document.js';
import { tomlFormat } from '../../src/config/edit/toml.js';
import { configFile, configHash } from '../../src/index.js';
import { DEFAULT_LIMITS } from '../../src/system/limits.js';
import { tempDir } from '../support/cleanup.js';
import { fuzz } from '../support/fuzz.js';

const B = { name: 'b', url: 'https://b.example/mcp' };

async function addTo(path) {
  const file = configFile(path);
  const config = (await file.read()) ?? {};
  const next = { ...config, mcpServers: [...(config.mcpServers ?? []), B] };
  expect(await file.compareAndSwap(configHash(config), next)).toBe(true);
  return readFileSync(path);
}
const added = (name, content) => addTo(join(tempDir({ [name]: content }), name));

test('JSONC keeps comments, tabs, key order, trailing commas and long integers', async () => {
  const lines = [
    '// top',
    '{',
    '\t"z": 12345678901234567890, /* kept */',
    '\t"mcpServers": [',
    '\t\t{ "name": "a" }, // first',
    '\t],',
    '\t"a": 1.50,',
    '}',
  ];
  const entry = ['\t\t{', '\t\t\t"name": "b",', '\t\t\t"url": "https://b.example/mcp"', '\t\t},'];
  expect(String(await added('a.jsonc', lines.join('\n')))).toBe(
    lines.toSpliced(5, 0, ...entry).join('\n'),
  );
});

test('YAML keeps comments, anchors, quoting and its indentation', async () => {
  const head =
    "# top\nbase: &base {x: 1}\nid: 12345678901234567890\nmcpServers:\n- name: 'a'   # first\n";
  const tail = '\ntext: |\n    kept\nother: *base\n';
  expect(String(await added('a.yaml', head + tail))).toBe(
    `${head}- name: b\n  url: https://b.example/mcp\n${tail}`,
  );
});

test.each([
  ['a byte-order mark', (text) => Buffer.from(`\ufeff${text}`)],
  ['CRLF', (text) => Buffer.from(text.replaceAll('\n', '\r\n'))],
  ['UTF-16 LE', (text) => Buffer.from(`\ufeff${text}`, 'utf16le')],
  ['UTF-16 BE', (text) => Buffer.from(`\ufeff${text}`, 'utf16le').swap16()],
])('a file with %s is written back in the same way', async (_, encode) => {
  for (const [name, text] of Object.entries({
    'a.json': '{\n  "name": "é"\n}\n',
    'a.yml': 'name: é\n',
  })) {
    expect(await added(name, encode(text))).toEqual(encode(String(await added(name, text))));
  }
});

test.each(['a.json', 'a.yaml'])('an empty or missing %s is an empty config', async (name) => {
  for (const bytes of [await added(name, ''), await addTo(join(tempDir(), name))]) {
    expect(YAML.parse(String(bytes))).toEqual({ mcpServers: [B] });
  }
});

test("keeps the file's mode and a symlink's target, and leaves nothing else behind", async () => {
  const dir = tempDir({ 'real.json': '{}' });
  chmodSync(join(dir, 'real.json'), 0o640);
  symlinkSync('real.json', join(dir, 'link.json'));
  expect(JSON.parse(await addTo(join(dir, 'link.json')))).toEqual({ mcpServers: [B] });
  expect(lstatSync(join(dir, 'link.json')).isSymbolicLink()).toBe(true);
  expect(statSync(join(dir, 'real.json')).mode & 0o777).toBe(0o640);
  expect(readdirSync(dir)).toEqual(['link.json', 'real.json']);
});

test.each([
  ['a.json', '{\n  "a": 1\n  "b": 2\n}', /line 3, column 3/],
  ['a.json', '{ “a”: 1 }', /straight double quotes/],
  ['a.json', '[]', /holds a list/],
  ['a.yaml', 'a: 1\n b: [\n', /line \d+, column \d+/],
  ['a.yaml', 'a: 1\n---\nb: 2\n', /second document/],
  ['a.json', Buffer.from('{"a": "\xe9"}', 'latin1'), /not UTF-8/],
  ['a.json', '['.repeat(100_000), /configDepth/],
  ['a.yaml', '['.repeat(5000), /configDepth|does not parse/],
])('%s that cannot be read is an error and never empty (%#)', async (name, content, message) => {
  const path = join(tempDir({ [name]: content }), name);
  await expect(configFile(path).read()).rejects.toThrow(message);
  await expect(configFile(path).compareAndSwap(configHash({}), { a: 1 })).rejects.toThrow(message);
  expect(readFileSync(path)).toEqual(Buffer.from(content));
});

describe('fuzzed', () => {
  const key = fc.constantFrom('a', 'b', 'name', 'x y', '1', 'true', '#', 'k: v', 'é');
  const text = fc.oneof(
    fc.string({ maxLength: 6 }),
    fc.constantFrom('a\nb', 'no', '- x', '# c', '$&', '1e3', ' '),
  );
  const values = (...more) =>
    fc.letrec((tie) => ({
      value: fc.oneof(
        { maxDepth: 3 },
        fc.oneof(text, fc.nat(9), fc.boolean(), ...more),
        tie('list'),
        tie('map'),
      ),
      list: fc.array(tie('value'), { maxLength: 3 }),
      map: fc.dictionary(key, tie('value'), { maxKeys: 3, noNullPrototype: true }),
    })).map;
  const map = values(fc.constant(null));

  test.each([
    ['a.json', (value) => JSON.stringify(value)],
    ['a.json', (value) => JSON.stringify(value, null, 4).replace(/\n/g, ' // c\r\n')],
    ['a.json', (value) => JSON.stringify(value, null, 1).replace(/([^[{,])\n/g, '$1, /* c */\n')],
    ['a.yaml', (value) => YAML.stringify(value)],
    ['a.yaml', (value) => `# c\n${YAML.stringify(value, { indent: 4, indentSeq: false })}`],
    ['a.yaml', (value) => YAML.stringify(value, { collectionStyle: 'flow' })],
  ])('any value can be edited into any other in %s (%#)', async (name, print) => {
    const property = fc.asyncProperty(map, map, async (before, after) => {
      const edited = await (await parseDocument(print(before), name)).withValue(after);
      expect((await parseDocument(edited, name)).value).toEqual(after);
    });
    await fc.assert(property, fuzz(400));
  });

  test('any table of TOML servers can be edited into any other', () => {
    const field = fc.oneof(
      text,
      fc.nat(9),
      fc.array(text, { maxLength: 2 }),
      fc.dictionary(key, text, { maxKeys: 2 }),
    );
    const servers = fc.dictionary(key, fc.dictionary(key, field, { minKeys: 1, maxKeys: 3 }), {
      minKeys: 1,
      maxKeys: 2,
    });
    const open = (source) => documentOf(tomlFormat, source, 'a.toml', DEFAULT_LIMITS);
    const property = fc.property(servers, servers, (before, after) => {
      const next = { model: 'm', mcp_servers: after };
      const edited = open(`# c\n${toToml({ model: 'm', mcp_servers: before })}`).withValue(next);
      expect(open(edited).value).toEqual(next);
      expect(edited).toMatch(/^# c\nmodel/);
    });
    fc.assert(property, fuzz(400));
  });

  test.each(['a.json', 'a.yaml'])(
    'any text in %s parses or gives one of our errors',
    async (name) => {
      const soup = fc.string({
        unit: fc.constantFrom(...'{}[]:,"\'\\/*#-&!|>? \n\tab1'),
        maxLength: 30,
      });
      const property = fc.asyncProperty(soup, (source) =>
        parseDocument(source, name)
          .then((document) => document.withValue({ ...document.value, mcpServers: [B] }))
          .then(() => undefined)
          .catch((error) => expect(error).toMatchObject({ name: 'PatchbayError' })),
      );
      await fc.assert(property, fuzz(2000));
    },
  );
});

test.each([
  ['```yaml\na: 1\n```', /Markdown fence/],
  ['a:\u00a01\nb: 2', /no-break space/],
])('what came along with the pasted %j is named', async (text, hint) => {
  await expect(parseDocument(text, 'a.yaml')).rejects.toMatchObject({
    details: { hint: expect.stringMatching(hint) },
  });
});

describe('a TOML table that is removed', () => {
  const open = (text) => documentOf(tomlFormat, text, 'a.toml', DEFAULT_LIMITS);

  test.each(['', 'm = 1\n', 'm = 1\n\n', 'm = 1\r\n', '[s.a]\nx = 1\n\n# end\n'])(
    'leaves %j as it was before the table came',
    (text) => {
      const { value } = open(text);
      const added = open(text).withValue({ ...value, s: { ...value.s, b: { x: 1 }, c: { x: 1 } } });
      expect(open(added).withValue(value)).toBe(text);
    },
  );

  test.each(['a', 'b', 'c'])('leaves one blank line between the others: %s', (name) => {
    const textOf = (names) => names.map((each) => `[${each}]\nx = 1\n`).join('\n');
    const document = open(textOf(['a', 'b', 'c']));
    const { [name]: _, ...rest } = document.value;
    expect(document.withValue(rest)).toBe(textOf(Object.keys(rest)));
  });
});
