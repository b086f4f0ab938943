import { fitSchema } from '../../src/schemas/fit.js';
import { portableNames } from '../../src/schemas/names.js';
import { checkTool, PROVIDERS } from '../../src/schemas/providers.js';
import { corpus, needs } from '../support/needs.js';

const object = (properties, more) => ({ type: 'object', properties, ...more });

test.each([
  [
    'anthropic',
    object({ a: {}, b: {} }, { anyOf: [{ required: ['a'] }, { required: ['b'] }] }),
    '',
  ],
  ['anthropic', object({ $top: { type: 'integer' } }), ''],
  ['openai', object({ a: { type: 'array' } }), '/properties/a'],
  ['openai', { type: 'object' }, ''],
  ['openai-strict', object({ a: { type: 'string' } }), ''],
  [
    'gemini',
    object({ a: { type: 'array', items: { type: ['string', 'number'] } } }),
    '/properties/a/items',
  ],
  [
    'gemini',
    object({ a: { $ref: '#/$defs/a' } }, { $defs: { a: object({ next: { $ref: '#/$defs/a' } }) } }),
    '/properties/a',
  ],
  ['gemini', object({ a: true }), '/properties/a'],
])('%s rejects %j, and takes its repair', (provider, inputSchema, pointer) => {
  expect(checkTool({ name: 'a', inputSchema }, provider)).toContainEqual(
    expect.objectContaining({ pointer }),
  );
  expect(
    checkTool({ name: 'a', inputSchema: fitSchema(inputSchema, provider).schema }, provider),
  ).toEqual([]);
});

test('arguments are mapped back from a repaired schema', () => {
  const renamed = fitSchema(object({ $top: { type: 'integer' } }), 'anthropic');
  expect(renamed.restore({ [Object.keys(renamed.schema.properties)[0]]: 1 })).toEqual({ $top: 1 });
  const strict = fitSchema(
    object({ a: { type: 'string' }, b: { type: ['string', 'null'] } }, { required: ['b'] }),
    'openai-strict',
  );
  expect(strict.restore({ a: null, b: null })).toEqual({ b: null });
});

test('prefixed names are valid for every provider and never collide', () => {
  const pairs = [
    ['a', 'b_c'],
    ['a_b', 'c'],
    ['a', 'b.c'],
    ['1 st', 'Test Tool'],
    ['s', 'x'.repeat(99)],
    ['s', `${'x'.repeat(99)}y`],
    ['s', '日'],
    ['s', '本'],
  ];
  const made = portableNames(pairs);
  expect(new Set(made).size).toBe(pairs.length);
  for (const name of made) expect(name).toMatch(/^[A-Za-z_][\w-]{0,63}$/);
  expect(portableNames(pairs.toReversed())).toEqual(made.toReversed());
});

needs('corpus').test(
  'each of 527 real schemas passes every provider after its repair, with its arguments kept',
  () => {
    const tools = corpus('tool-schemas.jsonl').flatMap((server) => server.tools);
    expect(tools).toHaveLength(527);
    for (const provider of PROVIDERS) {
      for (const { inputSchema } of tools) {
        const { schema, strict } = fitSchema(inputSchema, provider);
        // What strict mode cannot express goes out with strict switched off.
        const rules = provider === 'openai-strict' && !strict ? 'openai' : provider;
        expect(checkTool({ name: 'a', inputSchema: schema }, rules)).toEqual([]);
        expect(Object.keys(schema.properties ?? {}).length).toBeGreaterThanOrEqual(
          Object.keys(inputSchema.properties ?? {}).length,
        );
      }
    }
  },
);

const choice = (length, width = 1) => ({
  type: 'string',
  enum: Array.from({ length }, (_, i) => String(i).padStart(width, 'x')),
});
const fields = (length, schema, width = 1) =>
  Object.fromEntries(choice(length, width).enum.map((name) => [name, schema]));

test.each([
  ['998 enum values and two nulls', fields(2, choice(499)), true],
  ['1,000 enum values and two nulls', fields(2, choice(500)), false],
  ['a long enum of long values', fields(1, choice(251, 60)), false],
  ['5,001 properties', fields(5001, { type: 'string' }), false],
  ['long names', fields(2001, { type: 'string' }, 60), false],
])("strict mode's limits are for a whole schema: %s", (_, properties, strict) => {
  expect(fitSchema(object(properties), 'openai-strict').strict).toBe(strict);
});
