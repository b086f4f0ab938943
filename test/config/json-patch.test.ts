import fc from 'fast-check';
import { applyPatch, configHash } from '../../src/index.js';
import { fuzz } from '../support/fuzz.js';
import { corpus, needs } from '../support/needs.js';

needs('corpus').test('passes all 108 enabled cases of the public JSON Patch suite', () => {
  const cases = [
    ...corpus('json-patch-tests.json'),
    ...corpus('json-patch-spec-tests.json'),
  ].filter(({ disabled, patch }) => patch && !disabled);
  expect(cases).toHaveLength(108);
  for (const { doc, patch, expected, error } of cases) {
    if (error)
      expect(() => applyPatch(doc, patch)).toThrow(
        expect.objectContaining({ name: 'PatchbayError' }),
      );
    else expect(applyPatch(doc, patch)).toEqual(expected ?? doc);
  }
});

test.each([
  [{ op: 'remove', path: '/toString' }, 'path_not_found'],
  [{ op: 'replace', path: '/valueOf', value: 1 }, 'path_not_found'],
  [{ op: 'add', path: '/__proto__/x', value: 1 }, 'forbidden_key'],
  [{ op: 'add', path: '/constructor/prototype/x', value: 1 }, 'path_not_found'],
  [{ op: 'toString', path: '/a' }, 'unknown_op'],
  [{ op: '_get', path: '/a' }, 'unknown_op'],
  [{ op: 'move', from: '/a', path: '/a/0' }, 'invalid_operation'],
  [{ op: 'add', path: '/a/01', value: 1 }, 'path_not_found'],
  [{ op: 'add', path: 'a', value: 1 }, 'invalid_pointer'],
  [{ op: 'add', path: '/a~2', value: 1 }, 'invalid_pointer'],
])('refuses %j', (operation, code) => {
  expect(() => applyPatch({ a: [1, 2] }, [operation])).toThrow(expect.objectContaining({ code }));
});

test('changes neither the document nor the operations', () => {
  const document = { a: 1 };
  const operations = [
    { op: 'add', path: '/b', value: [] },
    { op: 'add', path: '/b/-', value: 2 },
  ];
  expect(applyPatch(document, operations)).toEqual({ a: 1, b: [2] });
  expect([document, operations[0].value]).toEqual([{ a: 1 }, []]);
});

test('tests an object that has a key named hasOwnProperty', () => {
  const document = { a: { hasOwnProperty: 1 } };
  expect(applyPatch(document, [{ op: 'test', path: '/a', value: { hasOwnProperty: 1 } }])).toEqual(
    document,
  );
});

test('any path gives a result or one of our errors, and pollutes no prototype', () => {
  const key = fc.constantFrom(
    'a',
    'b',
    '0',
    '1',
    '-',
    '',
    '~',
    '~0',
    '~1',
    '00',
    '__proto__',
    'constructor',
    'length',
  );
  const path = fc.oneof(
    fc.array(key, { maxLength: 4 }).map((keys) => keys.map((each) => `/${each}`).join('')),
    fc.string(),
  );
  const op = fc.constantFrom('add', 'remove', 'replace', 'move', 'copy', 'test');
  const patch = fc.array(
    fc.record({ op, path, from: path, value: fc.jsonValue({ maxDepth: 2 }) }),
    { maxLength: 4 },
  );
  const property = fc.property(patch, (operations) => {
    try {
      applyPatch({ a: [{ b: 1 }, 2], b: { a: null } }, operations);
    } catch (error) {
      expect(error.name).toBe('PatchbayError');
    }
    expect(Object.keys(Object.prototype)).toEqual([]);
  });
  fc.assert(property, fuzz(3000));
});

test("the hash is n8n's: SHA-256 of the JSON with sorted keys", () => {
  // printf '{"a":[{"x":1,"y":2}],"b":null}' | sha256sum
  expect(configHash({ b: null, a: [{ y: 2, x: 1 }] })).toBe(
    '536ee82b5dc539f417f76fe9893d175ccbcbeb39a546eed5c8ef9d9070da89c3',
  );
});
