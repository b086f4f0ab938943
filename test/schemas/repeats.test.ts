import { simplify } from '../../src/schemas/simplify.js';
import { jsonSchemaToCompactText } from '../../src/skills/compact-text.js';

const many = (length, make) => Array.from({ length }, (_, i) => make(i));

test('a large enum is not written out for every reference', () => {
  const $defs = { big: { type: 'string', enum: many(20_000, String) } };
  const properties = Object.fromEntries(many(900, (i) => [`p${i}`, { $ref: '#/$defs/big' }]));
  const simple = simplify({ type: 'object', properties, $defs });
  expect(simple.properties).toMatchObject({ p0: $defs.big, p899: { type: 'string' } });
  expect(JSON.stringify(simple).length).toBeLessThan(2_000_000);
});

test('references that double at each level give a text of bounded length', () => {
  const next = (i) => ({ $ref: `#/$defs/${i + 1}` });
  const $defs = Object.fromEntries(many(40, (i) => [i, { anyOf: [next(i), next(i)] }]));
  expect(jsonSchemaToCompactText({ $defs, $ref: '#/$defs/0' }).length).toBeLessThan(2_000_000);
});
