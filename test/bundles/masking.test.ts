import { runProgram } from '../../src/bundles/run.js';
import { scripts, shellTool } from '../support/bundles.js';
import { setEnv } from '../support/cleanup.js';
import { needs } from '../support/needs.js';
import { MARKER } from '../support/servers.js';
import { kitOf } from './in-process.js';

needs('bash').describe('output that reaches its cap', () => {
  test('shows no part of a secret that the cap cuts', async () => {
    const files = shellTool('kit__say', 'echo "got $MY_TOKEN"', { maxOutputBytes: 20 });
    setEnv({ MY_TOKEN: MARKER });
    expect(await kitOf(files, { bundleEnv: ['MY_TOKEN'] }).text('kit__say')).toContain(
      'got [REDACTED]',
    );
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

needs('bash').describe('a variable of the host that a tool prints', () => {
  test.each([
    ['MCP Scripts', (run) => ({ 'kit.yaml': scripts({ say: { run } }) })],
    ['shell-as-mcp', (run) => shellTool('say', run)],
  ])('is masked in %s if it looks like a secret', async (_format, filesOf) => {
    const env = {
      MY_TOKEN: MARKER,
      SLASH_KEY: '/k7MDENG+bPxRfi/CYzEXAMPLE',
      DATABASE_URL: 'postgres://ann:hunter2@db/shop',
      SSH_KEY: '/etc/keys/mine',
    };
    setEnv(env);
    const files = filesOf('echo $MY_TOKEN $SLASH_KEY $DATABASE_URL $SSH_KEY');
    expect(await kitOf(files, { bundleEnv: Object.keys(env) }).text('say')).toContain(
      '[REDACTED] [REDACTED] postgres://[REDACTED]@db/shop /etc/keys/mine',
    );
  });
});

needs('bash').test('a part of a secret is masked, and what is no secret is not', async () => {
  const env = {
    PASSWORD: '${{ fromJSON(secrets.LOGIN).password }}',
    PROJECT: '${{ vars.PROJECT_KEY }}',
  };
  const secrets = { LOGIN: JSON.stringify({ password: MARKER }), PROJECT_KEY: 'WOMBAT' };
  const files = { 'kit.yaml': scripts({ say: { env, run: 'echo $PASSWORD $PROJECT' } }) };
  const { text } = kitOf(files, { secrets, notSecret: ['PROJECT_KEY'] });
  expect(await text('say')).toContain('[REDACTED] WOMBAT');
});
