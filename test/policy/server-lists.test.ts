import { compileLists, compileUrlDenials } from '../../src/policy/operator/server-lists.js';
import { isUrlPattern } from '../../src/policy/operator/url-pattern.js';
import { matchesWildcards } from '../../src/system/wildcards.js';

const DENIED = 'is denied by the policy';
const NOT_ALLOWED = 'is not among those that the policy allows';
const CRM = 'https://crm.example';
const allow = (...allowedMcpServers) => compileLists({ allowedMcpServers });
const deny = (...deniedMcpServers) => compileLists({ deniedMcpServers });

test.each([
  ['*', '', true],
  ['a*b*c', 'a-b-b-c', true],
  ['a.c', 'abc', false],
  ['ab*ba', 'aba', false],
  ['a*b*b', 'ab', false],
])('wildcards: %s against "%s" is %s', (pattern, text, expected) => {
  expect(matchesWildcards(pattern, text)).toBe(expected);
});

test('many wildcards do not backtrack', () => {
  expect(matchesWildcards(`${'*a'.repeat(50)}*b*`, 'a'.repeat(100_000))).toBe(false);
});

// The pattern, the URL, whether an allowance admits it, and whether a denial stops it.
test.each([
  ['*', 'http://crm.example:81/a?b', true, true],
  [CRM, `${CRM}/any/path?x=1`, true, true],
  [`${CRM}/`, `${CRM}/mcp`, false, true],
  [`${CRM}/mcp`, 'HTTPS://me:pw@CRM.example.:443/a/../%6dcp/#top', true, true],
  ['https://CRM.example.:443/mcp/', 'https://%63rm.example/mcp', true, true],
  ['https://*.bücher.example', 'https://a.xn--bcher-kva.example/', true, true],
  ['*://crm.example', 'http://crm.example/mcp', true, true],
  [CRM, 'http://www.crm.example/mcp', false, true],
  ['http://*', CRM, false, false],
  [CRM, `${CRM}:8443/`, false, false],
  [`${CRM}:*`, CRM, true, true],
  ['https://*.crm.example', 'https://a.b.crm.example/', true, true],
  ['https://*.crm.example', 'https://a.crm.example:8443/', false, true],
  ['https://*.crm.example', CRM, false, false],
  ['https://*.crm.example/*', 'https://other.example/a.crm.example/', false, false],
  ['https://*.crm.example/*', 'https://other.example?a.crm.example/', false, false],
  ['https://*.crm.example/*', 'https://a.crm.example@other.example/', false, false],
  ['https://*.crm.example/*', 'https://other.example\\a.crm.example/', false, false],
  [CRM, `${CRM}.other.example/`, false, false],
  ['http://192.*.2.1', 'http://192.0.2.1/', true, true],
  ['http://192.0.2.*', 'http://192.0.2.other.example/', false, true],
  ['http://192.0.2.*', 'http://[::ffff:192.0.2.1]/', false, true],
  ['http://localhost:*', 'http://0x7f.1:81/', false, true],
  ['http://127.*', 'http://[::1]:81/', false, true],
  ['http://[::1]:81', 'http://localhost:82/', false, false],
  [`${CRM}/mcp`, `${CRM}//MCP//`, false, true],
  [`${CRM}/mcp`, `${CRM}/mcp?x=1`, false, true],
  [`${CRM}/mcp`, `${CRM}/mcp;v=1`, false, true],
  [`${CRM}/mcp`, `${CRM}/a/..%2fmcp`, false, true],
  [`${CRM}/mcp`, `${CRM}/mcp2`, false, false],
  [`${CRM}/team/*`, `${CRM}/team`, true, true],
  [`${CRM}/team/*`, `${CRM}/team/a%2Fb?x=1`, true, true],
  [`${CRM}/team/*`, `${CRM}/team/%2e%2e/admin`, false, false],
  [`${CRM}/team/*`, `${CRM}/team/..%2fadmin`, false, true],
  [`${CRM}/team/*`, `${CRM}/team/..%255cadmin`, false, true],
  [`${CRM}/team/*`, `${CRM}/team/..;/admin`, false, true],
  [`${CRM}/*/mcp`, `${CRM}/admin?x=/mcp`, false, false],
  [`${CRM}/mcp?team=a`, `${CRM}/mcp?team=a`, true, true],
  [`${CRM}/mcp?team=a`, `${CRM}/mcp?x=1&team=%41`, false, true],
  [`${CRM}/mcp?team=a`, `${CRM}/mcp?team=b`, false, false],
  ['https://*.crm.example', 'https://{tenant}.crm.example/{id}', true, true],
  [CRM, `${CRM}/%zz%ff`, true, true],
  [CRM, '{base}/mcp', false, false],
  ['not a pattern', CRM, false, true],
])('%s against %s: admits %s, stops %s', (serverUrl, url, admits, stops) => {
  expect(allow({ serverUrl })({ url }, true)).toBe(admits ? undefined : NOT_ALLOWED);
  expect(deny({ serverUrl })({ url }, true)).toBe(stops ? DENIED : undefined);
  expect(isUrlPattern(serverUrl)).toBe(serverUrl !== 'not a pattern');
});

test.each([
  '',
  'crm.example/*',
  'https://',
  'https://me@crm.example',
  'https://bü*.example',
  `${CRM}:port`,
  `${CRM}:99999`,
])('"%s" is no pattern', (text) => {
  expect(isUrlPattern(text)).toBe(false);
});

test('no allow list allows all, an empty one none, and a denial wins', () => {
  const both = [{ serverUrl: CRM }];
  const check = compileLists({ allowedMcpServers: both, deniedMcpServers: both });
  expect(compileLists({})({ url: CRM }, false)).toBeUndefined();
  expect(allow()({ url: CRM }, true)).toBe(NOT_ALLOWED);
  expect(check({ url: CRM }, true)).toBe(DENIED);
});

test.each([
  [['run', 'crm'], true],
  [['crm', 'run'], false],
  [['run crm'], false],
  [['run', 'crm', '-v'], false],
  [undefined, false],
])('a command with arguments %j matches: %s', (args, matches) => {
  const entry = { serverCommand: ['uv', 'run', 'crm'] };
  expect(allow(entry)({ command: 'uv', args }, true)).toBe(matches ? undefined : NOT_ALLOWED);
  expect(deny(entry)({ command: 'uv', args }, true)).toBe(matches ? DENIED : undefined);
});

test('an allowed URL carries no command in, and no address matches nothing', () => {
  expect(allow({ serverUrl: CRM })({ url: CRM, command: 'uv' }, true)).toBe(NOT_ALLOWED);
  expect(allow({ serverUrl: '*' })({ name: 'crm' }, true)).toBe(NOT_ALLOWED);
});

test('a name always denies, but admits only when trusted and not outranked', () => {
  const named = { serverName: 'crm' };
  const server = { name: 'crm', url: CRM };
  expect(deny(named)({ ...server, name: 'CRM' }, false)).toBe(DENIED);
  expect(allow(named)({ ...server, name: 'CRM' }, true)).toBe(NOT_ALLOWED);
  expect(allow(named)(server, false)).toMatch(/the operator wrote$/);
  expect(allow(named, { serverCommand: ['uv'] })(server, true)).toBeUndefined();
  expect(allow(named, { serverUrl: 'https://b.example' })(server, true)).toMatch(/serverUrl/);
});

test('a bundle is denied at its URL too, but not allowed there', () => {
  const words = { bundle: 'words' };
  const url = `${CRM}/api/bundles//%57ords/mcp/`;
  expect(allow(words)(words, false)).toBeUndefined();
  expect(allow(words)({ url }, false)).toBe(NOT_ALLOWED);
  expect(deny(words)(words, false)).toBe(DENIED);
  expect(deny(words)({ url }, false)).toBe(DENIED);
});

test('URL denials join all the deny lists and ignore allow lists', () => {
  const denies = compileUrlDenials([
    { allowedMcpServers: [], deniedMcpServers: [{ bundle: 'words' }] },
    { deniedMcpServers: [{ serverUrl: CRM }] },
  ]);
  const urls = [CRM, 'https://b.example/bundles/words/mcp', 'https://b.example', ''];
  expect(urls.map(denies)).toEqual([true, true, false, false]);
});

test.each([
  ['a?c', 'abc', true],
  ['a?c', 'a🦘c', true],
  ['a??c', 'a🦘c', false],
  ['*?', '', false],
])('? in %s is one character of %s only where that is asked for', (pattern, text, expected) => {
  expect(matchesWildcards(pattern, text, '?')).toBe(expected);
  expect(matchesWildcards(pattern, text)).toBe(false);
});
