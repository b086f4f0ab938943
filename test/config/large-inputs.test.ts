// Results only. bench/worst-inputs.mjs times such inputs.
import { compileTemplate } from '../../src/bundles/mcp-scripts/expression.js';
import { matcherOf } from '../../src/clients/formats/glob.js';
import { parseValue } from '../../src/config/edit/document.js';
import { tomlFormat } from '../../src/config/edit/toml.js';
import { fitSchema } from '../../src/schemas/fit.js';
import { inspectSchema } from '../../src/schemas/inspect.js';
import { refResolver } from '../../src/schemas/walk.js';
import { replaceReferences } from '../../src/system/environment.js';
import { DEFAULT_LIMITS } from '../../src/system/limits.js';
import { stripInvisible } from '../../src/system/text.js';
import { codes, workbench } from '../support/builder.js';

const many = (length, make) => Array.from({ length }, (_, i) => make(i));
const yaml = (text, limits = {}) => parseValue(text, 'a.yaml', { ...DEFAULT_LIMITS, ...limits });

test('a patch path of 200,000 letters is refused', async () => {
  const path = `/mcpServers/${'a'.repeat(200_000)}/url`;
  const { errors } = await workbench().patch({ op: 'remove', path });
  expect(codes(errors)).toEqual(['path_not_found']);
});

describe('YAML', () => {
  test('1,000 servers may share an anchor', async () => {
    const servers = many(1000, (i) => `- { <<: *base, name: s${i} }\n`).join('');
    const value = await yaml(`base: &base { name: x, args: [a, b] }\nmcpServers:\n${servers}`);
    expect(value).toMatchObject({
      mcpServers: many(1000, (i) => ({ name: `s${i}`, args: ['a', 'b'] })),
    });
  });

  test('an alias means the latest anchor of its name, also as a key', async () => {
    expect(await yaml('[&a x, *a, &a y, { *a : *a }]')).toEqual(['x', 'x', 'y', { y: 'y' }]);
  });

  test.each(['', '%YAML 1.1\n---\n'])('an ordered map is a list, after %j', async (start) => {
    expect(await yaml(`${start}a: !!omap\n- b: 1\n- c: 2`)).toEqual({ a: [{ b: 1 }, { c: 2 }] });
  });

  const doubling = many(40, (i) => `a${i + 1}: &a${i + 1} [*a${i}, *a${i}]\n`).join('');
  test.each([
    ['limits.configBytes', `a: &a ${'x'.repeat(100_000)}\nb:\n${'- *a\n'.repeat(3000)}`],
    ['limits.copiedValues', `a0: &a0 []\n${doubling}`],
    ['limits.configDepth', 'a: &a [*a]'],
    ['line 2, column 4: Unresolved alias', 'a: 1\nb: *c'],
    ['line 2, column 6: Merge sources must be maps', 'a: &a 1\nb: { <<: *a }'],
    ['line 20001, column 1: Map keys', `${many(20_000, (i) => `k${i}: 1\n`).join('')}k0: 2`],
  ])('a refusal says %s', async (words, text) => {
    await expect(yaml(text)).rejects.toThrow(words);
  });

  test('limits.copiedValues holds at its value', async () => {
    const text = 'a: &a [1, 2]\nb: [*a, *a]';
    await expect(yaml(text, { copiedValues: 6 })).resolves.toBeDefined();
    await expect(yaml(text, { copiedValues: 5 })).rejects.toThrow('limits.copiedValues');
  });
});

test('TOML is edited past long values and awkward strings', () => {
  const kept = [
    `list = [\n${'  "]", # [\n'.repeat(10_000)}]`,
    'basic = """\n[not.a.table] \\""" ""\n""""',
    "literal = '''\nx = [ ' \\'''",
    `["${'\\\\'.repeat(100)}"]`,
  ].join('\n');
  const text = `${kept}\n[last]\nx = 1\n`;
  const before = tomlFormat.parse(text, 'a.toml', DEFAULT_LIMITS) as object;
  const edited = tomlFormat.edit(text, { ...before }, { ...before, last: { x: 2 } });
  expect(edited).toBe(`${kept}\n[last]\nx = 2\n`);
});

test('references and expressions that never close are not searched again and again', () => {
  const open = `\${A:-`.repeat(100_000);
  expect(replaceReferences(`\${B}${open}`, (_whole, name) => name)).toBe(`B${open}`);
  expect(() => compileTemplate('${{'.repeat(100_000))).toThrow('lacks its closing');
});

test('tool patterns with many stars', () => {
  const isMatched = matcherOf([`${'*a'.repeat(200)}?b*`, 'plain']);
  const names = [`${'a'.repeat(500)}b`, 'a'.repeat(500), 'plain', 'plainer'];
  expect(names.map(isMatched)).toEqual([true, false, true, false]);
});

test('each of 5,000 anchors is found', () => {
  const anyOf = many(5000, (i) => ({ $anchor: `a${i}` }));
  const resolve = refResolver({ anyOf });
  expect(many(5000, (i) => resolve(`#a${i}`))).toEqual(anyOf);
});

test.each([
  ['tuples', (inner) => ({ type: 'array', prefixItems: [inner] })],
  ['unions', (inner) => ({ type: ['string', 'number'], anyOf: [inner, { type: 'string' }] })],
])('nested %s do not multiply when they are fitted', (_kind, around) => {
  const nested = many(40, () => around).reduce((inner, wrap) => wrap(inner), { type: 'string' });
  const { schema } = fitSchema({ type: 'object', properties: { nested } }, 'gemini');
  expect(JSON.stringify(schema).length).toBeLessThan(1_000_000);
});

test('limits.configDepth holds in large JSON, whatever brackets its strings hold', async () => {
  const text = JSON.stringify({ a: '"]]\\'.repeat(100_000), b: [[1]] });
  const read = (configDepth) => parseValue(text, 'a.json', { ...DEFAULT_LIMITS, configDepth });
  expect(await read(3)).toMatchObject({ b: [[1]] });
  await expect(read(2)).rejects.toThrow('limits.configDepth');
});

test('terminal codes are stripped, however many never end', () => {
  const codes = '\x1b[1;31mred\x1b[0m \x1b]8;;https://a.example\x07link\x1b]8;;\x1b\\\x1b(B';
  expect(stripInvisible(codes)).toBe('red link');
  expect(stripInvisible(`\x1b${';#'.repeat(20_000)}`)).toBe(';#'.repeat(20_000));
});

test('a broken reference is found behind hundreds of sound ones', () => {
  const anyOf = many(500, (i) => ({ $id: `https://a.example/${i}/s`, $anchor: 'a' }));
  const allOf = [
    ...anyOf.map(({ $id }) => ({ $ref: `${$id}#a` })),
    { $ref: 'https://b.example/s' },
  ];
  expect(inspectSchema({ anyOf, allOf }, DEFAULT_LIMITS)).toEqual([
    { code: 'remote_ref', message: expect.stringContaining('b.example') },
  ]);
});
