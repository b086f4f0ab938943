import { GoogleGenAI } from '@google/genai';
import fc from 'fast-check';
import { toStrictJsonSchema } from 'openai/lib/transform';
import { fitSchema } from '../../src/schemas/fit.js';
import { checkTool, PROVIDERS } from '../../src/schemas/providers.js';
import { compileValidator } from '../../src/schemas/validate.js';
import { workbench } from '../support/builder.js';
import { fuzz } from '../support/fuzz.js';
import { corpus, needs } from '../support/needs.js';
import { listenFetch } from '../support/servers.js';

const object = (properties, more) => ({ type: 'object', properties, ...more });
const closed = (properties) =>
  object(properties, { required: Object.keys(properties), additionalProperties: false });
const text = { type: 'string' };

/** Google's SDK checks schemas only while it builds a request, so it gets a local server. */
async function localGemini() {
  const server = await listenFetch(async (request) => {
    await request.text();
    return Response.json({ candidates: [] });
  });
  // The SDK's dispatcher looks for a global of Node's that jest's sandbox lacks.
  const plainFetch = (url, init) => fetch(url, { ...init, dispatcher: undefined });
  const httpOptions = { baseUrl: server.origin, fetch: plainFetch };
  const { models } = new GoogleGenAI({ apiKey: 'none', vertexai: false, httpOptions });
  return (schemas) => {
    const functionDeclarations = schemas.map((parameters, i) => ({ name: `t${i}`, parameters }));
    const config = { tools: [{ functionDeclarations }] };
    return models.generateContent({ model: 'any', contents: 'hi', config });
  };
}

async function expectAccepted(schemas) {
  for (const provider of PROVIDERS) {
    for (const original of schemas) {
      const { schema, strict } = fitSchema(original, provider);
      const rules = provider === 'openai-strict' && !strict ? 'openai' : provider;
      const issues = checkTool({ name: 'a', inputSchema: schema }, rules);
      expect({ provider, original, issues }).toEqual({ provider, original, issues: [] });
      if (strict) toStrictJsonSchema(schema);
    }
  }
  const send = await localGemini();
  await send(schemas.map((original) => fitSchema(original, 'gemini').schema));
}

const eitherKey = object(
  { a: text, b: text },
  { oneOf: [{ required: ['a'] }, { required: ['b'] }] },
);

test.each([
  [{ type: 'null' }],
  [{ type: 'string', anyOf: [{ minLength: 2 }, { pattern: 'a' }] }],
  [{ type: 'object', anyOf: [object({ a: text }), object({ b: text })] }],
])('Gemini refuses %j, and takes its repair', async (value) => {
  const send = await localGemini();
  await expect(send([object({ value })])).rejects.toThrow(/type/);
  await expectAccepted([object({ value })]);
});

test.each([
  [{ type: 'array', items: text, uniqueItems: true }, ['a'], ['a']],
  [{ type: 'array', prefixItems: [{ type: 'number' }], items: text }, [1, 'a'], [1, 'a']],
  [{ ...closed({ a: text }), minProperties: 1, propertyNames: text }, { a: 'a' }, { a: 'a' }],
  [{ type: 'string', contentEncoding: 'base64' }, 'YQ==', 'YQ=='],
  [eitherKey, { a: 'a', b: null }, { a: 'a' }],
  [{ type: 'array', anyOf: [{ items: eitherKey }] }, [{ a: null, b: 'b' }], [{ b: 'b' }]],
  [
    { anyOf: [{ ...closed({ a: { type: 'null' } }), maxProperties: 1 }, { type: 'null' }] },
    { a: null },
    { a: null },
  ],
])('strict mode refuses %j, and arguments for its repair fit it', async (value, sent, restored) => {
  const original = closed({ value });
  expect(() => toStrictJsonSchema(original)).toThrow();
  await expectAccepted([original]);
  const { schema, strict, restore } = fitSchema(original, 'openai-strict');
  expect(strict).toBe(true);
  expect(await (await compileValidator(schema))({ value: sent })).toBeUndefined();
  expect(restore({ value: sent })).toEqual({ value: restored });
  expect(await (await compileValidator(original))({ value: restored })).toBeUndefined();
});

test.each([
  [{ type: 'object', patternProperties: { '^x': text }, additionalProperties: false }],
  [object({ a: text }, { required: ['b'] })],
])('strict mode is left where it would forbid the keys of %j', (value) => {
  expect(fitSchema(closed({ value }), 'openai-strict').strict).toBe(false);
});

test('both SDKs take the schemas of our own tools', async () => {
  const schemas = Object.values(workbench().tools).map(({ inputSchema }) => inputSchema);
  expect(schemas.length).toBeGreaterThan(0);
  await expectAccepted(schemas);
});

needs('corpus').test('both SDKs take every real schema after its repair', async () => {
  const tools = corpus('tool-schemas.jsonl').flatMap((server) => server.tools);
  await expectAccepted(tools.map(({ inputSchema }) => inputSchema));
});

const TYPES = ['string', 'integer', 'null', 'array', 'object'];
const EXTRAS = [
  ...[{ uniqueItems: true }, { minProperties: 1 }, { propertyNames: text }, { contains: text }],
  ...[{ enum: ['a', 'b'] }, { enum: [1, null] }, { const: 'a' }, { default: null }],
  ...[{ $ref: '#' }, { $ref: '#/$defs/a' }, { $ref: '#/nowhere' }, { $id: 'a' }, { $anchor: 'a' }],
  ...[{ required: ['a'] }, { required: [1] }, { required: true }, { type: 5 }, { anyOf: [] }],
  ...[{ additionalProperties: false }, { additionalProperties: text }, { additionalItems: false }],
  ...[{ patternProperties: { a: text } }, { dependencies: { a: ['b'] } }, { not: text }],
  ...[{ format: 'uri' }, { items: [text] }, { properties: {} }, { properties: [] }],
];

function schemasOfDepth(depth) {
  const typed = fc.constantFrom(...TYPES).map((type) => ({ type }));
  const parts = [
    fc.subarray(TYPES, { minLength: 1 }).map((type) => ({ type })),
    fc.constantFrom(...EXTRAS),
  ];
  if (depth > 0) {
    const child = fc.oneof({ arbitrary: schemasOfDepth(depth - 1), weight: 19 }, fc.boolean());
    const children = fc.array(child, { minLength: 1, maxLength: 3 });
    const keyword = fc.constantFrom('anyOf', 'oneOf', 'allOf', 'prefixItems');
    parts.push(
      fc.tuple(keyword, children).map(([name, list]) => ({ [name]: list })),
      fc.tuple(child, child).map(([a, b]) => object({ a, b })),
      child.map((a) => closed({ a })),
      child.map((items) => ({ type: 'array', items })),
    );
  }
  const start = fc.oneof({ arbitrary: typed, weight: 3 }, fc.constant({}));
  return fc
    .tuple(start, fc.array(fc.oneof(...parts), { maxLength: 3 }))
    .map(([first, more]) => Object.assign({}, first, ...more));
}

test('both SDKs take generated schemas after their repair', async () => {
  const nested = schemasOfDepth(3).map((value) => ({ ...closed({ value }), $defs: { a: text } }));
  const bare = schemasOfDepth(3).map((value) => closed({ value }));
  const atRoot = schemasOfDepth(2).map((schema) => ({ ...schema, type: 'object' }));
  await expectAccepted(fc.sample(fc.oneof(nested, bare, atRoot), fuzz(1000)));
});
