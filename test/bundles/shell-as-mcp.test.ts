import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { bundlesAt } from '../../src/bundles/library.js';
import { Tasks } from '../../src/bundles/task-runner.js';
import { shellTool } from '../support/bundles.js';
import { setEnv, tempDir } from '../support/cleanup.js';
import { hosting } from '../support/clients.js';
import { needs } from '../support/needs.js';
import { isAlive, pidIn, until } from '../support/processes.js';
import { MARKER } from '../support/servers.js';
import { kitOf } from './in-process.js';

const withRun = (kit) => ({
  ...kit,
  run: async (name, args) =>
    (await kit.call(name, { ...args, __mcp_response_mode: 'structuredContent' })).structuredContent,
});
const host = async (files, options) => withRun(await hosting(files, { path: 'kit', ...options }));
/** In this process, which is far cheaper than a host. */
const direct = (files) => withRun(kitOf(files));

needs('bash').describe('a shell-as-mcp tool', () => {
  test('returns the seven fields in either response mode', async () => {
    const { call, run } = await host(
      shellTool('kit__say', 'printf "%s\\033\\n" "$TOOL_WORD"; exit "$TOOL_CODE"', {
        inputs: { word: 'string', code: 'integer' },
      }),
      { sdk: 1 },
    );
    expect(await run('kit__say', { word: 'ha', code: 3 })).toEqual({
      status: 'error',
      exit_code: 3,
      stdout: 'ha\\x1b',
      stderr: '',
      command: expect.stringMatching(/^bash .*kit__say\.sh$/),
      execution_time_ms: expect.any(Number),
      spec_tool: 'kit__say',
    });
    const { content, isError } = await call('kit__say', { word: 'ha', code: 0 });
    expect([isError, content[0].text]).toEqual([
      false,
      expect.stringMatching(
        /^status: success\nexit_code: 0\n.*\nstdout:\nha\\x1b\nstderr: \(empty\)$/s,
      ),
    ]);
  });

  test('gets only the variables that are named, and applies the three maps in order', async () => {
    const env = {
      fromRuntime: {
        A: ['UNSET', 'SOURCE'],
        TOOL_B: 'SOURCE',
        D: 'OTHER_TOKEN',
        E: 'PATCHBAY_HOME',
      },
      static: { C: 'c-{{b}}' },
    };
    const files = shellTool(
      'kit__env',
      'echo "$A $TOOL_B $C $SOURCE ${PATCHBAY_HOME:-${E:-none}} $MY_TOKEN $D ${AWS_SECRET_ACCESS_KEY:-none}"',
      {
        inputs: { b: 'string' },
        env,
      },
    );
    setEnv({ SOURCE: 's', MY_TOKEN: MARKER, OTHER_TOKEN: 'quince-jelly' });
    setEnv({ AWS_SECRET_ACCESS_KEY: 'wombat-stew', PATCHBAY_HOME: tempDir() });
    const { run } = withRun(kitOf(files, { bundleEnv: ['SOURCE', 'MY_TOKEN'] }));
    expect((await run('kit__env')).stdout).toBe('s s c- s none [REDACTED] [REDACTED] none');
    expect((await run('kit__env', { b: 'given' })).stdout).toBe(
      's given c-given s none [REDACTED] [REDACTED] none',
    );
  });

  test.each(['direct', 'shell'])('never runs an argument as code in %s mode', async (mode) => {
    const command = { executable: 'printf', args: ['%s', '{{word}}'] };
    const workingDirectory = tempDir();
    const { run } = direct(
      shellTool('kit__echo', '', {
        inputs: { word: 'string' },
        command,
        workingDirectory,
        shell: { mode, args: ['-c'] },
      }),
    );
    const word = `'; touch ran; '$(touch ran) \`touch ran\` {{word}} $& *`;
    expect((await run('kit__echo', { word })).stdout).toBe(word);
    expect(existsSync(join(workingDirectory, 'ran'))).toBe(false);
  });

  test('fails on its timeout and its cap, whatever it exits with', async () => {
    const { run } = direct({
      ...shellTool('kit__slow', 'trap "exit 0" TERM; sleep 300 & wait', { timeoutMs: 300 }),
      ...shellTool('kit__loud', 'yes', { maxOutputBytes: 100 }),
    });
    expect(await run('kit__slow')).toMatchObject({
      status: 'error',
      stderr: expect.stringContaining('Process timed out after 300ms'),
    });
    expect(await run('kit__loud')).toMatchObject({
      status: 'error',
      stderr: expect.stringContaining('maxOutputBytes (100)'),
    });
  });

  test('runs as a task when it is async, which stays cancelled', async () => {
    const { at, value, library } = direct({
      ...shellTool('kit__quick', 'echo done', { taskMode: 'async' }),
      ...shellTool('kit__long', 'sleep 300 & echo $! > "$SHELL_AS_MCP_SPEC_DIR/pid"; wait', {
        taskMode: 'async',
      }),
    });
    expect((await library.get('kit')).tools).toHaveLength(6);
    const quick = await value('kit__quick');
    await until(async () => (await value('builtin__bg_task_get', quick)).status === 'completed');
    expect(await value('builtin__bg_task_get', quick)).toMatchObject({
      stdout: 'done',
      exitCode: 0,
    });

    const long = await value('kit__long');
    const pid = await pidIn(at('pid'));
    expect(await value('builtin__bg_task_cancel', long)).toMatchObject({ success: true });
    expect(await value('builtin__bg_task_cancel', long)).toMatchObject({ success: false });
    expect([isAlive(pid), (await value('builtin__bg_task_get', long)).status]).toEqual([
      false,
      'cancelled',
    ]);
    expect(await value('builtin__bg_task_cleanup')).toEqual({ cleaned: 2, remaining: 0 });
  });
});

test('only the last hundred tasks that ended are remembered', async () => {
  const tasks = new Tasks();
  const work = { run: async () => ({ ok: true }), present: String };
  const ids = [];
  for (let i = 0; i < 130; i++) {
    ids.push(tasks.start('quick', work).taskId);
    await nextTurn();
  }
  expect(tasks.list().map(({ taskId }) => taskId)).toEqual(ids.slice(-100));
});

test('a field that would let an argument choose the code is refused at load, by name', async () => {
  const files = {
    ...shellTool('kit__good', ''),
    ...shellTool('kit__path', '', { env: { fromParams: { PATH: 'a' } } }),
    ...shellTool('kit__sh', '', { command: { executable: 'sh', args: ['-c', 'echo {{a}}'] } }),
  };
  const [{ tools, problems }] = await bundlesAt([tempDir(files)]);
  expect(tools).toHaveLength(1);
  expect(problems.map(({ field }) => field)).toEqual([
    'execution.env.fromParams.PATH',
    'execution.command.args.1',
  ]);
});

test.each([
  ['bash -ce {{a}}', 1],
  ['bash -c -- {{a}}', 1],
  ['sh -c -o pipefail {{a}}', 1],
  ['cmd /c echo {{a}}', 1],
  ['pwsh -Command Write-Output {{a}}', 1],
  ['sh -c echo sh {{a}}', 0],
  ['bash script.sh {{a}}', 0],
])('%s has %i placeholders in its code', async (line, faults) => {
  const [executable, ...args] = line.split(' ');
  const files = shellTool('kit__sh', '', { command: { executable, args } });
  expect((await bundlesAt([tempDir(files)]))[0].problems).toHaveLength(faults);
});
