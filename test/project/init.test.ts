import { execFileSync } from 'node:child_process';
import { project } from '../support/in-process.js';
import { needs } from '../support/needs.js';
import { deadUrl, MARKER, mcpServer } from '../support/servers.js';

const keyed = (url, token = MARKER) => ({
  type: 'http',
  url,
  headers: { Authorization: `Bearer ${token}` },
});
const git = ({ dir }, ...args) => execFileSync('git', args, { cwd: dir, stdio: 'ignore' });

async function imported() {
  const { url } = await mcpServer({ token: MARKER });
  const cli = project({ '.mcp.json': { mcpServers: { crm: keyed(url) } } });
  return { cli, ...(await cli.run('init --yes')) };
}

test('init names the vault, shortens the launcher, and knows its own entries', async () => {
  const { cli, stdout } = await imported();
  expect(stdout).toContain('The secrets of "crm" went from .mcp.json into your vault.\n');
  expect(stdout).toContain('/* patchbay */ …');
  expect(stdout).not.toContain('spawnSync');
  const again = (await cli.run('init --yes')).stdout;
  expect(again).toContain('Already managed: crm.');
  expect(again).not.toMatch(/loop|vault/);
  const { revisions } = await cli.json('history');
  expect(revisions.map(({ note }) => note)).toEqual(['import', 'init']);
});

test('an undo of the import brings the entry back, and the command that it names redoes it', async () => {
  const { cli } = await imported();
  const synced = cli.read('.mcp.json');
  const { stdout } = await cli.run('undo');
  expect(stdout).toMatch(/Reverted rev_\w+ \(import\) in agent.json: removed crm\./);
  expect(cli.read('.mcp.json')).toContain(MARKER);
  const redone = await cli.run(/To redo it: patchbay (.*)/.exec(stdout)[1]);
  expect(redone.stdout).toContain(': added crm.');
  expect(JSON.parse(cli.read('.mcp.json'))).toEqual(JSON.parse(synced));
  expect((await cli.run('check')).code).toBe(0);
});

needs('git').test('init says what git keeps, and what is not to be committed', async () => {
  const { url } = await mcpServer({ token: MARKER });
  const cli = project({
    '.mcp.json': { mcpServers: { crm: keyed(url), down: keyed(await deadUrl()) } },
    '.cursor/mcp.json': { mcpServers: { wiki: keyed(await deadUrl(), '${env:WIKI_TOKEN}') } },
    '.gitignore': '.cursor\n',
  });
  git(cli, 'init');
  git(cli, 'add', '.mcp.json');
  const { next } = await cli.json('init --yes');
  expect(next.slice(-7, -3)).toEqual([
    expect.stringMatching(/^The secrets of "crm" .* rotate them\.$/),
    'Do not commit .mcp.json yet: it holds a secret of "down".',
    'Commit patchbay.json, agent.json, agent.json.lock.',
    expect.stringContaining('Git ignores .cursor/mcp.json.'),
  ]);
});

test("in the home folder, the user's own file is not the project's", async () => {
  const mine = JSON.stringify({ mcpServers: { crm: { url: await deadUrl() } } });
  const cli = project({ '.cursor/mcp.json': mine });
  const env = { HOME: cli.dir };
  const { imports, synced } = await cli.json('init --no-verify --client cursor', { env });
  expect([imports, synced.files[0].status]).toEqual([[], 'skipped']);
  expect(cli.read('.cursor/mcp.json')).toBe(mine);
});
