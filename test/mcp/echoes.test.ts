import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { redact } from '../../src/system/redact.js';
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

test.each(['\n', '\r\n  ', '\\n'])('base64 that is wrapped with %j is masked', (lineBreak) => {
  const encoded = Buffer.from(`${'x'.repeat(45)}${MARKER}${'y'.repeat(30)}`).toString('base64');
  const wrapped = encoded.slice(0, 76) + lineBreak + encoded.slice(76);
  expect(redact(wrapped, [MARKER])).toMatch(/^(eHh4){15}\[REDACTED\][\w=]+$/);
});

test('an error reply that is cut inside a secret shows no part of it', async () => {
  const part = MARKER.slice(0, -2);
  const server = createServer((_request, response) => {
    response.writeHead(500).write(`Failed${' '.repeat(16_384 - 10)}${part}`);
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  const { error } = await verify(`http://127.0.0.1:${port}/mcp?token=${MARKER}`);
  server.close().closeAllConnections();
  expect(error).toContain('HTTP 500');
  expect(error).not.toContain(part);
});
