import { launchOf } from '../../src/config/launcher.js';

const COMMIT = 'a'.repeat(40);

test.each([
  ['npx -y @acme/files@^1.2 /srv', { specs: ['@acme/files@^1.2'], rest: 2 }],
  ['npx -p a --package=b@1 serve -y', { specs: ['a', 'b@1'], program: 'serve', rest: 4 }],
  ['npx --registry https://npm.example files', { specs: ['files'] }],
  ['/usr/bin/pnpm dlx files', { kind: 'npm', rest: 2 }],
  ['npm exec files -- --port', { rest: 3 }],
  ['bunx --bun files@latest', { kind: 'npm' }],
  ['uvx -p 3.12 --with extra files@1.2', { kind: 'python', specs: ['files@1.2', 'extra'] }],
  ['pipx run --spec files==1.2 serve', { specs: ['files==1.2'], program: 'serve' }],
  [`uvx --from git+https://git.example/a@${COMMIT} serve`, { kind: 'python' }],
  ['docker run -i --rm -e KEY -v a:b --name=x mcp/files:1 /srv', { image: 'mcp/files:1', at: 8 }],
  ['podman container run -it -eA=1 files', { image: 'files' }],
  ['npx github:acme/files', { why: '"github:acme/files" names no commit' }],
  ['uvx --from git+https://git.example/a serve', { kind: 'unpinnable' }],
  ['npx -c files', { kind: 'unpinnable' }],
  ['yarn dlx files', { kind: 'unpinnable' }],
  ['sh -c npx', { kind: 'unpinnable' }],
  ['cmd /c npx.cmd -y files', { kind: 'unpinnable' }],
  ['go run example.com/files@latest', { kind: 'unpinnable' }],
  ['deno run -A npm:files', { kind: 'unpinnable' }],
])('`%s` is %j', (line, expected) => {
  const [command, ...args] = line.split(' ');
  expect(launchOf({ transport: 'stdio', command, args })).toMatchObject(expected);
});

test.each([
  'npx --no-install files',
  'npx ./server',
  'node server.js',
  './npx files',
  'uv run a.py',
  `docker run a@sha256:${COMMIT}`,
])('`%s` leaves nothing open', (line) => {
  const [command, ...args] = line.split(' ');
  expect(launchOf({ transport: 'stdio', command, args })).toBeUndefined();
});
