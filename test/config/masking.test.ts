import { maskNamedSecrets, maskSecrets, secretsIn } from '../../src/system/mask.js';
import { MASK, redact, redactUnfinished } from '../../src/system/redact.js';
import { cleanText } from '../../src/system/text.js';

const SECRET = 'k9/Zq+7 w=é>>>???Tx41&"b';
const KEY = 'fc-0a1b2c3d4e5f6a7b8c9d0e1f2a3b4c5d';
const each = (spell) => [...SECRET].map((c, i) => spell(c.charCodeAt(0), c, i)).join('');
const unicode = (code) => `\\u${code.toString(16).padStart(4, '0')}`;

test.each([
  ['JSON escapes', each(unicode)],
  ['URL encoding that keeps /', encodeURIComponent(SECRET).replaceAll('%2F', '/')],
  ['lower-case percents', encodeURIComponent(SECRET).replace(/%../g, (x) => x.toLowerCase())],
  ['form encoding', new URLSearchParams({ a: SECRET }).toString().slice(2)],
  ['URL encoding twice', encodeURIComponent(encodeURIComponent(SECRET))],
  ['HTML entities', SECRET.replace('&', '&amp;').replace('"', '&quot;').replace('/', '&#x2F;')],
  ['a mix', each((code, c, i) => [unicode(code), `&#${code};`, encodeURIComponent(c)][i % 3])],
  ['upper-case hex', Buffer.from(SECRET).toString('hex').toUpperCase()],
])('masks a secret echoed in %s, and nothing around it', (_, echo) => {
  expect(redact(`a%20\\n ${echo} &amp;z`, [SECRET])).toBe(`a%20\\n ${MASK} &amp;z`);
});

test.each(['tok', 'tok=', 'tok= '])('masks a secret in base64 after "%s"', (lead) => {
  for (const encoding of ['base64', 'base64url'] as const) {
    const echo = Buffer.from(`${lead}${SECRET};x`).toString(encoding);
    for (const text of [echo, encodeURIComponent(echo)]) {
      expect(redact(text, [SECRET])).toMatch(/^.{4,7}\[REDACTED\].{0,11}$/);
    }
  }
});

test('masks secrets that overlap, contain each other or are very long', () => {
  const long = KEY.repeat(200);
  const secrets = ['abcdef', 'defghi', 'bcde', 'xabcdq', long];
  expect(redact(`xabcdefghi abcde ${long}.`, secrets)).toBe(`x${MASK} a${MASK} ${MASK}.`);
});

test('leaves no part of a secret where a text is cut', () => {
  expect(redactUnfinished(`got ${KEY.slice(0, 20)}`, [KEY])).toBe(`got ${MASK}`);
  expect(cleanText(`${' '.repeat(262_230)}${KEY}`, 100, [KEY])).not.toContain('fc-0');
});

test.each([
  [{ url: `https://crawl.example/${KEY}/v2/mcp` }, `https://crawl.example/${MASK}/v2/mcp`],
  [{ url: `https://crawl.example/mcp?code=${KEY}` }, `https://crawl.example/mcp?code=${MASK}`],
  [{ args: [KEY] }, [MASK]],
  [{ args: [`X-Team: ${KEY}`] }, [`X-Team: ${MASK}`]],
  [{ args: [`--config={"a":["${KEY}"]}`] }, [`--config={"a":["${MASK}"]}`]],
  [{ args: [JSON.stringify({ auth: { value: KEY } })] }, [`{"auth":{"value":"${MASK}"}}`]],
])('masks the key in %j', (entry, shown) => {
  expect(Object.values(maskSecrets(entry))).toEqual([shown]);
  expect(secretsIn(entry)).toContain(KEY);
});

test.each([
  'https://tracker.acme.example/projects/customer-onboarding-2026/mcp',
  'https://github.com/acme/tools/tree/3924de9a1b2c3d4e5f6a7b8c9d0e1f2a3b4c5d6e',
  '@modelcontextprotocol/server-filesystem@2025.8.21',
  'ghcr.io/acme/server@sha256:0a1b2c3d4e5f6a7b8c9d0e1f2a3b4c5d0a1b2c3d4e5f6a7b8c9d0e1f2a3b4c5d',
  '/home/ann/Documents/QuarterlyReports2026/index.js',
  'Qwen2.5-Coder-32B-Instruct-Q4_K_M',
  'claude-3-5-sonnet-20241022',
  'mcp-server-internationalization',
  '{ "depth": 2, "site": "docs.acme.example" }',
  'Answer briefly, and in plain English.',
])('does not mask the argument %s', (argument) => {
  expect(maskSecrets({ args: [argument] })).toEqual({ args: [argument] });
});

test('keeps an id in a published address', () => {
  expect(maskNamedSecrets(`https://a.example/${KEY}?key=abcd`)).toBe(
    `https://a.example/${KEY}?key=${MASK}`,
  );
});

test.each([
  ['SITE_URL', 'https://tracker.acme.example', false],
  ['UPSTREAM', 'tracker.acme.example:8443', false],
  ['DATA', '/var/lib/tracker/attachments', false],
  ['MODEL', 'claude-3-5-sonnet-20241022', false],
  ['SYSTEM_PROMPT', 'Answer briefly, and in plain English.', false],
  ['USE_AUTH', 'true', false],
  ['UNLOCK', 'correct horse battery staple', true],
  ['MODEL', KEY, true],
  ['SITE_URL', `https://crawl.example/${KEY}`, true],
  ['SITE_URL', 'https://crawl.example/x7Kp2mQ9zL', true],
  ['DATABASE_URL', 'postgres://ann:hunter@db.example/app', true],
  ['WEBHOOK_URL', 'https://hooks.example/quiet/otter', true],
])('%s=%s is masked in the config, and is a secret elsewhere: %s', (name, value, secret) => {
  const entry = { env: { [name]: value } };
  expect(maskSecrets(entry).env[name]).toBe(MASK);
  expect(secretsIn(entry).includes(value)).toBe(secret);
});

test('copes with a word of several megabytes', () => {
  const word = 'a'.repeat(8 * 1024 * 1024);
  expect(secretsIn({ args: [word, `https://a.example/${word}`] })).toEqual([]);
});

test('masks a key in a URL that is itself the value of a parameter', () => {
  expect(maskSecrets('url=https://a.example/?token=abcd')).toBe(
    `url=https://a.example/?token=${MASK}`,
  );
});

const quoted = (value: unknown, layers: number): string =>
  JSON.stringify(layers > 1 ? quoted(value, layers - 1) : value);

test.each<[string, (key: string) => unknown]>([
  ['a JSON string', (key) => ({ args: ['--config', quoted({ searchApiKey: key }, 2)] })],
  ['six of them', (key) => ({ args: [`--config=${quoted({ auth: { value: key } }, 6)}`] })],
  ['a shell line', (key) => ({ args: ['-c', `serve --config ${quoted({ apiKey: key }, 3)} -v`] })],
  ['a URL', (key) => ({ url: `https://a.example/?c=${encodeURI(quoted({ apiKey: key }, 1))}` })],
  ['any other text', (key) => ({ metadata: { note: quoted({ apiKey: key }, 2) } })],
])('masks a key in JSON inside %s, and nothing else', (_, entryWith) => {
  const shown = JSON.stringify(maskSecrets(entryWith('quince')));
  expect(shown).toBe(JSON.stringify(entryWith('quince')).replace('quince', MASK));
  expect(secretsIn(entryWith('quince'))).toEqual(['quince']);
});
