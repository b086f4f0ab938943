import { unversionedPackage } from '../../src/config/package-version.js';

test.each([
  ['npx -y files', 'files'],
  ['npx -y @acme/files', '@acme/files'],
  ['npx -y files@latest', 'files@latest'],
  ['npx -y files@^1.2.3', 'files@^1.2.3'],
  ['npx -y files@1.2', 'files@1.2'],
  ['npx -y files@1.2.x', 'files@1.2.x'],
  ['npx -y @acme/files@1.2.3', undefined],
  ['npx -y files@1.2.3-beta.1 other', undefined],
  ['npx -p files serve', 'files'],
  ['npx --package=files@1.2.3 serve', undefined],
  ['npx --registry https://npm.example files', 'files'],
  ['npx --no-install files', undefined],
  ['npx ./server', undefined],
  ['cmd /c npx.cmd -y files', 'files'],
  ['/usr/bin/pnpm dlx files', 'files'],
  ['npm exec -- files', 'files'],
  ['uvx files', 'files'],
  ['uvx files==1.2', undefined],
  ['uvx files==1.*', 'files==1.*'],
  ['uvx -p 3.12 files', 'files'],
  ['uvx -p 3.12 files@1.2', undefined],
  ['uvx --from files==1.2 serve', undefined],
  ['pipx run files', 'files'],
  ['node server.js', undefined],
])('`%s` leaves open the version of %s', (line, expected) => {
  const [command, ...args] = line.split(' ');
  expect(unversionedPackage({ name: 'a', transport: 'stdio', command, args })).toBe(expected);
});
