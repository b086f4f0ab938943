// `lock` as the repository guide uses it.
import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { tempDir } from '../support/cleanup.js';
import { project } from '../support/processes.js';
import { mcpServer } from '../support/servers.js';
import { stdioServer } from '../support/stdio.js';

const script = (before = '') => stdioServer({ before }).args[1];

/** A project whose lock has one server on each side of a merge. The second was added in `home`. */
async function merged(home) {
  const started = join(tempDir(), 'started');
  const cli = project({ 'a.cjs': script(), 'b.cjs': script() });
  const write = (name, text) => writeFileSync(join(cli.dir, name), text);
  await cli.run('init --yes');
  await cli.run('add --name a --stdio -- node a.cjs');
  await cli.run('add --name b --stdio -- node b.cjs');
  // The other branch has changed b's code, though not its command.
  write('b.cjs', script(`fs.writeFileSync(${JSON.stringify(started)}, String(process.pid))`));
  const locked = await cli.run('lock b --yes', { env: { PATCHBAY_HOME: home ?? cli.home } });
  expect(locked.code).toBe(0);
  const whole = cli.read('agent.json.lock');
  const { a, b } = JSON.parse(whole).servers;
  const side = (servers) => JSON.stringify({ format: 1, servers });
  const text = `<<<<<<< ours\n${side({ a })}\n=======\n${side({ b })}\n>>>>>>> theirs\n`;
  write('agent.json.lock', text);
  rmSync(started);
  return { cli, whole, started };
}

test('lock joins a merge of servers whose code is pinned', async () => {
  const { cli, whole } = await merged();
  expect(await cli.json('lock')).toMatchObject({ ok: true, changes: [], failures: [] });
  expect(cli.read('agent.json.lock')).toBe(whole);
});

test("the other branch's code does not start without consent", async () => {
  const { cli, started } = await merged(tempDir());
  const { failures } = await cli.json('lock');
  expect(failures).toMatchObject([{ name: 'b', code: 'consent_required' }]);
  expect(existsSync(started)).toBe(false);
});

test('tools that a filter has hidden take one line', async () => {
  const { url } = await mcpServer();
  const cli = project();
  await cli.run('init --yes');
  await cli.run(`add ${url} --name crm`);
  await cli.run('update crm --tools read');
  const { stdout } = await cli.run('lock --dry-run');
  expect(stdout.match(/.*no longer.*/g)).toEqual([
    expect.stringMatching(/^crm: the agent no longer sees (erase, write|write, erase)$/),
  ]);
});
