import { verify } from '../support/builder.js';
import { MARKER, mcpServer, tool } from '../support/servers.js';
import { stdioServer } from '../support/stdio.js';

const asOperator = { ask: () => ({ approved: true }) };

test('a warning shows no part of a secret in a long $ref', async () => {
  const $ref = `https://schemas.example/${'a'.repeat(35)}/${MARKER}`;
  const inputSchema = { type: 'object', properties: { a: { $ref } } };
  const { url } = await mcpServer({ tools: [tool('read', { inputSchema })] });
  const { warnings } = await verify(`${url}?token=${MARKER}`);
  expect(warnings).toMatchObject([{ message: expect.stringContaining('a/[REDACTED]') }]);
});

test('an address in env stays readable in what the server says', async () => {
  const description = 'process.env.SITE_URL + "/browse " + process.env.OTHER';
  const env = { SITE_URL: 'https://tracker.acme.example', OTHER: MARKER };
  const { tools } = await verify({ ...stdioServer({ description }), env }, asOperator);
  expect(tools[0].description).toBe('https://tracker.acme.example/browse [REDACTED]');
});

test.each([40, 4000])('shows the error that precedes %i lines of usage', async (lines) => {
  const before = `
    const usage = '  --some-option  does something\\n'.repeat(${lines});
    const said = 'starting\\nNo such team: ' + process.env.TOKEN + '\\nUsage: x\\n' + usage;
    process.stderr.write(said, () => process.exit(2));`;
  const entry = { ...stdioServer({ before, each: 'return' }), env: { TOKEN: MARKER } };
  expect((await verify(entry, asOperator)).error).toContain('No such team: [REDACTED]');
});
