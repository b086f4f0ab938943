import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { codes, names, verify } from '../support/builder.js';
import { setEnv, tempDir } from '../support/cleanup.js';
import { root } from '../support/needs.js';
import { BIN, isAlive, pidIn, project, until } from '../support/processes.js';
import { EVERYTHING, MARKER } from '../support/servers.js';
import { stdioServer } from '../support/stdio.js';

const asOperator = { ask: () => ({ approved: true }) };
const command = (...args) => ({ transport: 'stdio', command: process.execPath, args });
/** Starts a child that ignores SIGTERM and the end of its input, and writes its id to the file. */
const stubborn = (file) =>
  `require('child_process').spawn(process.execPath, ['-e', ${JSON.stringify(`process.on('SIGTERM', () => {}); require('fs').writeFileSync(${JSON.stringify(file)}, '' + process.pid); setInterval(() => {}, 1000)`)}], { stdio: 'inherit' }); while (!fs.existsSync(${JSON.stringify(file)}));`;

test('reaches real servers of both eras', async () => {
  expect(await verify(command(EVERYTHING, 'stdio'), asOperator)).toMatchObject({
    protocolVersion: '2025-11-25',
    warnings: [],
  });
  expect(
    await verify(command(BIN, 'host', join(root, 'examples/bundles/text.yaml')), asOperator),
  ).toMatchObject({
    protocolVersion: '2026-07-28',
  });
});

test.each([
  ['prints a banner', { before: 'console.log("[INFO] ready")' }, 1, ['stdout_noise']],
  [
    'prints noise with no line end',
    { each: 'process.stdout.write("working... ")' },
    1,
    ['stdout_noise'],
  ],
  ['is silent on the probe', { each: 'if (m.method === "server/discover") return' }, 1, []],
  ['dies of the probe', { each: 'if (m.method === "server/discover") process.exit(1)' }, 2, []],
])('lists the tools of a server that %s', async (_, { before = '', each }, starts, warnings) => {
  const log = join(tempDir(), 'starts');
  const entry = stdioServer({
    before: `fs.appendFileSync(${JSON.stringify(log)}, 'x'); ${before}`,
    each,
  });
  const result = await verify(entry, { ...asOperator, timeoutMs: 8000 });
  expect(names(result)).toEqual(['read']);
  expect([codes(result.warnings), readFileSync(log, 'utf8').length]).toEqual([warnings, starts]);
});

test('gets a minimal environment, with references resolved and never ours', async () => {
  setEnv({ UNRELATED: '1', SOURCE: MARKER, PATCHBAY_TOKEN: MARKER });
  const entry = stdioServer({
    description:
      'JSON.stringify([process.env.UNRELATED, process.env.PATCHBAY_TOKEN, process.env.A, !!process.env.PATH])',
  });
  const { tools } = await verify({ ...entry, env: { A: '${SOURCE}' } }, asOperator);
  expect(JSON.parse(tools[0].description)).toEqual([null, null, '[REDACTED]', true]);
  for (const A of ['${PATCHBAY_TOKEN}', '${NOT_SET}']) {
    expect(await verify({ ...entry, env: { A } }, asOperator)).toMatchObject({
      code: 'invalid_input',
    });
  }
});

test('a failure names the exit code and the tail of stderr, or the missing program', async () => {
  const crash = command(
    '-e',
    'console.error("x".repeat(9000), "API_KEY is missing"); process.exit(3)',
  );
  expect(await verify(crash, asOperator)).toMatchObject({
    code: 'spawn_failed',
    error: expect.stringMatching(/code 3.*API_KEY is missing\.$/),
  });
  expect(await verify({ ...crash, command: 'no-such-program' }, asOperator)).toMatchObject({
    code: 'spawn_failed',
    hint: expect.stringContaining('Install'),
  });
});

test.each([
  ['success', '', undefined],
  ['a timeout', 'return', 'timeout'],
])('the whole process group is gone after %s', async (_, each, code) => {
  const file = join(tempDir(), 'pid');
  const result = await verify(stdioServer({ before: stubborn(file), each }), {
    ...asOperator,
    timeoutMs: code ? 3000 : 20_000,
  });
  expect(result.code).toBe(code);
  const pid = await pidIn(file);
  await until(() => !isAlive(pid), 1000);
});

test.each(['SIGINT', 'SIGTERM', 'SIGHUP'])(
  'the whole process group is gone after %s',
  async (signal) => {
    const file = join(tempDir(), 'pid');
    const running = project({
      'agent.json': { mcpServers: [stdioServer({ before: stubborn(file), each: 'return' })] },
    }).begin('verify local');
    const pid = await pidIn(file);
    running.child.kill(signal);
    await running.done;
    await until(() => !isAlive(pid), 2000);
  },
);

test('an ordinary value that a reference gives is no secret', async () => {
  setEnv({ DB_USER: 'postgres' });
  const entry = {
    ...stdioServer({ description: 'process.env.PGUSER' }),
    env: { PGUSER: '${DB_USER}' },
  };
  expect((await verify(entry, asOperator)).tools[0].description).toBe('postgres');
});
