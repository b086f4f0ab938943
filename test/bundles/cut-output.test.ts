import { runProgram } from '../../src/bundles/run.js';
import { shellTool } from '../support/bundles.js';
import { hosting } from '../support/clients.js';
import { needs } from '../support/needs.js';
import { MARKER } from '../support/servers.js';

needs('bash').describe('output that reaches its cap', () => {
  test('shows no part of a secret that the cap cuts', async () => {
    const files = shellTool('kit__say', 'echo "got $MY_TOKEN"', { maxOutputBytes: 20 });
    const { call } = await hosting(files, { path: 'kit', env: { MY_TOKEN: MARKER } });
    expect((await call('kit__say', {})).content[0].text).toContain('got [REDACTED]');
  });
});

test('a program that is stopped inside a secret shows no part of it', async () => {
  const { stdout } = await runProgram({
    command: process.execPath,
    args: ['-p', `'got ${MARKER}'`],
    env: {},
    timeoutMs: 60_000,
    maxOutputBytes: 16,
    secrets: [MARKER],
  });
  expect(stdout).toBe('got [REDACTED]');
});
