import fc from 'fast-check';
import { compileTemplate } from '../../src/bundles/mcp-scripts/expression.js';
import { fillTemplate, parseTsDoc } from '../../src/bundles/shell-as-mcp/spec.js';
import { fromBridge } from '../../src/clients/formats/bridge.js';
import { fuzz } from '../support/fuzz.js';

const soup = (...pieces) =>
  fc.array(fc.constantFrom(...pieces), { maxLength: 14 }).map((each) => each.join(''));
const lookup = (path) => ({ 'secrets.A': 'a', 'github.event.n': 3 })[path.join('.')];

function givesTextOrOurError(parse, inputs) {
  const property = fc.property(inputs, (text) => {
    let result;
    try {
      result = parse(text);
    } catch (error) {
      return error.code === 'invalid_input';
    }
    return typeof result === 'string';
  });
  fc.assert(property, fuzz(5000));
}

test.each([
  ['${{ secrets.B || secrets.A }}', 'a'],
  ["Bearer ${{secrets['A']}}!", 'Bearer a!'],
  ["${{ github.event.n > 2 && 'it''s }}' || 'no' }}", "it's }}"],
  ["${{ format('{0}-{1}', secrets.A, !secrets.B) }}", 'a-true'],
  ['${{ fromJSON(vars.N || \'{"a": [5]}\').a[0] }}', '5'],
  ['${{ needs.x.outputs.y }}', ''],
])('%s gives %j', (template, value) => {
  expect(compileTemplate(template)(lookup)).toBe(value);
});

test('fuzzed expressions give text or one of our errors', () => {
  const inner = soup(
    'secrets',
    '.',
    'A',
    '||',
    '&&',
    '(',
    ')',
    '[',
    ']',
    "'",
    '!',
    '==',
    ' ',
    '1',
    ',',
    'format',
    'constructor',
    '}}',
    '${{',
  );
  givesTextOrOurError((text) => compileTemplate(`\${{${text}}}`)(lookup), inner);
});

test('fuzzed TSDoc gives text or one of our errors', () => {
  givesTextOrOurError(
    (text) => parseTsDoc(`/**${text}*/`),
    soup('/**', '*/', ' * ', '*', '\n', '\r\n', '@param', 'x', ' '),
  );
});

test('a value put into a template is never read as one', () => {
  const property = fc.property(soup('{{', '}}', 'a', 'b', '$&', '$1', ' '), (value) => {
    const values = new Map(Object.entries({ a: value, b: 'wrong' }));
    expect(fillTemplate('<{{ a }}{{constructor}}>', values)).toBe(`<${value}>`);
  });
  fc.assert(property, fuzz(2000));
});

test("any arguments of the bridge give a remote server or a reason, and never the bridge's command", () => {
  const word = fc.constantFrom(
    '--header',
    'A: b',
    'A:${X}',
    '__proto__:x',
    'bad',
    '--transport',
    'sse-only',
    '--ignore-tool',
    '--',
    '',
    '3334',
    'https://a.example/mcp',
  );
  const property = fc.property(fc.array(word), (words) => {
    const server = fromBridge({
      name: 'a',
      command: 'npx',
      args: ['-y', 'mcp-remote@latest', ...words],
    });
    expect([server.command, typeof (server.url ?? server.skip)]).toEqual([undefined, 'string']);
  });
  fc.assert(property, fuzz(2000));
});
