import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { scripts, shellTool } from '../support/bundles.js';
import { newClient, overHttp } from '../support/clients.js';
import { needs } from '../support/needs.js';
import { isAlive, pidIn, project, until } from '../support/processes.js';
import { serving, TOKEN } from '../support/rest.js';

const STUBBORN = 'trap "" TERM; sleep 300 & echo $! > pid; wait';

needs('bash').describe('no script is left', () => {
  test.each([
    ['host tools --transport streamable-http', '', 'SIGINT'],
    ['host tools --transport streamable-http', '', 'SIGQUIT'],
    ['serve --bundles tools', 'bundles/kit/mcp', 'SIGTERM'],
    ['serve --bundles tools', 'bundles/kit/mcp', 'SIGHUP'],
  ])('of a background task of `%s` %s after %s', async (command, path, signal) => {
    const files = Object.entries(shellTool('kit__job', STUBBORN, { taskMode: 'async' }));
    const cli = project(Object.fromEntries(files.map(([name, text]) => [`tools/${name}`, text])), {
      PATCHBAY_TOKEN: TOKEN,
    });
    const running = cli.begin(`${command} --port 0`);
    const [url] = await running.printed(/http:\S+/);
    await (await overHttp(newClient(2), url + path, TOKEN)).callTool({ name: 'kit__job' });
    const pid = await pidIn(join(cli.dir, 'pid'));
    running.child.kill(signal);
    await running.done;
    await until(() => !isAlive(pid), 2000);
  });

  test('of a running call after Ctrl-C', async () => {
    const cli = project({
      'kit.yaml': scripts({ wait: { run: STUBBORN } }),
      'agent.json': { mcpServers: [{ name: 'kit', transport: 'bundle', bundle: 'kit' }] },
    });
    const running = cli.begin('call kit wait --bundles kit.yaml');
    const pid = await pidIn(join(cli.dir, 'pid'));
    running.child.kill('SIGINT');
    await running.done;
    await until(() => !isAlive(pid), 2000);
  });
});

test.each([[[]], [['--agents', 'agents']]])(
  'serve %j, killed at any point, has every write that it accepted',
  async (args) => {
    const cli = project();
    const accepted = [];
    for (let round = 0; round < 4; round++) {
      const api = await serving(cli, args);
      await api.create('a');
      async function client(name) {
        for (let n = 0; ; n++) {
          const key = `${name}-${round}-${n}`;
          if ((await api.patch('a', [{ op: 'add', path: `/${key}`, value: 1 }])).status === 200)
            accepted.push(key);
        }
      }
      const clients = Promise.allSettled(['x', 'y', 'z'].map(client));
      const before = accepted.length;
      await until(() => accepted.length > before);
      await sleep(round * 11);
      api.running.child.kill('SIGKILL');
      await clients;
    }
    const api = await serving(cli, args);
    const { revisions } = (await api.get('/agents/a/revisions?limit=500')).body;
    expect(Object.keys((await api.read('a')).body)).toEqual(expect.arrayContaining(accepted));
    expect(revisions.map(({ changes }) => changes[0]?.path.slice(1))).toEqual(
      expect.arrayContaining(accepted),
    );
  },
);
