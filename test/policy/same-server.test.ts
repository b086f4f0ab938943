import { marksOf } from '../../src/config/identity.js';

const OURS = 'http://127.0.0.1:7410/bundles/';
function toEntry(text) {
  if (text.includes('://') && !text.includes(' ')) return { url: text };
  const [command, ...args] = text.split(' ');
  return command === 'bundle' ? { bundle: args[0] } : { command, args };
}
const same = (a, b) =>
  marksOf(toEntry(a), OURS).some((mark) => marksOf(toEntry(b), OURS).includes(mark));

test.each([
  ['https://crm.example/mcp', 'http://WWW.crm.example.:443/other/../sse?x=1#y'],
  ['http://localhost:81/mcp', 'http://0x7f.1:81/'],
  ['http://localhost:81/mcp', 'http://[::1]:81/mcp'],
  ['http://localhost:81/mcp', 'http://a.localhost:81/mcp'],
  ['http://192.0.2.1/mcp', 'http://[::ffff:192.0.2.1]/mcp'],
  ['https://crm.example/mcp', 'https://crm.example/bundles/x/mcp'],
  ['bundle words', `${OURS}words/mcp`],
  ['bundle words', 'https://patchbay.example/api/bundles//%77ords/mcp/'],
  ['bundle words', 'npx patchbay host tools/words.yaml'],
  ['npx -y @acme/crm@1.0.0', 'pnpm dlx @acme/crm --verbose'],
  ['node server.js', '/usr/bin/node --no-warnings ./server.js extra'],
  ['uvx crm==1', 'uv tool run --python 3.12 crm'],
  ['docker run -i -e A=1 acme/crm:1', 'docker run -v a:b acme/crm:2'],
  ['npx mcp-remote https://crm.example/mcp', 'https://crm.example/sse'],
])('%s is the same server as %s', (a, b) => expect(same(a, b)).toBe(true));

test.each([
  ['https://crm.example/mcp', 'https://docs.example/mcp'],
  ['http://localhost:81/mcp', 'http://localhost:82/mcp'],
  [`${OURS}words/mcp`, `${OURS}git/mcp`],
  ['npx -y @acme/crm', 'npx -y @acme/docs'],
])('%s is not %s', (a, b) => expect(same(a, b)).toBe(false));
