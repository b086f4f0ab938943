import { scripts, shellTool } from '../support/bundles.js';
import { project } from '../support/in-process.js';
import { needs } from '../support/needs.js';
import { MARKER } from '../support/servers.js';

const entry = { name: 'kit', transport: 'bundle', bundle: 'kit' };
const agent = { 'agent.json': { mcpServers: [entry] } };

needs('bash').test(
  'call waits for an async tool, masks its output, and fails if it does',
  async () => {
    const files = {
      ...shellTool('good', 'sleep 0.3; echo "done $API_TOKEN"', { taskMode: 'async' }),
      ...shellTool('bad', 'sleep 0.3; exit 3', { taskMode: 'async' }),
      ...shellTool('slow', 'echo step; sleep 60', { taskMode: 'async' }),
    };
    const cli = project({ ...agent, ...files }, { API_TOKEN: MARKER });
    const call = (words) => cli.run(`call kit ${words} --bundles kit --bundle-env API_TOKEN`);
    const good = await call('good');
    expect(good).toMatchObject({ code: 0, stdout: expect.stringMatching(/completed.*done/s) });
    expect(good.stdout).not.toContain(MARKER);
    expect(await call('bad')).toMatchObject({
      code: 1,
      stdout: expect.stringContaining('"exitCode": 3'),
    });
    expect((await call('slow --timeout-ms 3000')).stderr).toMatch(
      /has run for.*step.*did not end/s,
    );
  },
);

test('call takes _ for - in the name of a tool and of an input', async () => {
  const cli = project({
    ...agent,
    'kit.yaml': scripts({
      'run-id': {
        inputs: { 'job-id': { type: 'number', required: true } },
        script: "return inputs['job-id']",
      },
    }),
  });
  expect((await cli.run('call kit run_id {"job_id":7} --bundles kit.yaml')).stdout).toMatch(/^7\n/);
});

test('an unfilled expression is warned of, and a variable that is no secret fills it', async () => {
  const env = {
    REPO: 'repos/${{ github.repository }}',
    REF: "${{ github.ref || 'main' }}",
    KEY: '${{ vars.WORD }}',
  };
  const script = 'return [process.env.REPO, process.env.KEY]';
  const unset = { GITHUB_REPOSITORY: undefined };
  const cli = project({ ...agent, 'kit.yaml': scripts({ show: { script, env } }) }, unset);
  const { stdout } = await cli.run('verify kit --bundles kit.yaml --json');
  expect(stdout).toMatch(/github.repository }} is empty. Set GITHUB_REPOSITORY/);
  expect(stdout).toContain('vars.WORD');
  expect(stdout).not.toContain('github.ref');

  const add = (names) =>
    cli.json(`credentials add --type environment --bundle kit --not-secret ${names}`, {
      input: `GITHUB_REPOSITORY=octo/wombat\nWORD=${MARKER}\n`,
    });
  expect(await add('GITHUB_REPO')).toMatchObject({ code: 'invalid_input' });
  const { id } = await add('GITHUB_REPOSITORY');
  await cli.run(`add kit --name keyed --bundles kit.yaml --approval none --credential ${id}`);
  const shown = (await cli.run('call keyed show --bundles kit.yaml')).stdout;
  expect(shown).toContain('repos/octo/wombat');
  expect(shown).not.toContain(MARKER);
});

test('lint finds a missing script, and faults in prompts, resources and targets', async () => {
  const targets = [{ os: 'a', kernel: 'b', arch: 'c', support: 'tested' }];
  const cli = project({
    ...shellTool('gone', '', { script: { path: './none.sh' }, compatibility: { targets } }),
    'kit/spec_yaml/list.yaml': '- a\n',
    'kit/prompts/bare.prompt': '```\n',
    'kit/prompts/empty.prompt': '---\na: b\n---\n',
    'kit/SKILL.md': '## Resources\n\n`tmp/notes.md`\n',
  });
  const rules = (await cli.json('bundle lint kit')).findings.map(({ rule }) => rule);
  expect(rules).toEqual(expect.arrayContaining('missing_script P1 P2 P3 P4 K4 T1 Y1'.split(' ')));
});
