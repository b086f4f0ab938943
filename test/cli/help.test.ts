import { createProgram } from '../../src/cli/program.js';
import { project } from '../support/in-process.js';

const program = createProgram();
const pathsOf = ({ commands }) =>
  commands.flatMap((each) => [
    each.name(),
    ...pathsOf(each).map((path) => `${each.name()} ${path}`),
  ]);
const help = async (path) => (await project().run(`${path} --help`.trim())).stdout;
const flagsIn = (text) => [...text.matchAll(/^ {2}(?:-\w, )?(--[\w-]+)/gm)].map(([, flag]) => flag);

test('the overview fits a screen, leads with the everyday commands, and names all', async () => {
  const text = await help('');
  const lines = text.trimEnd().split('\n');
  expect(lines.length).toBeLessThanOrEqual(30);
  expect(lines.filter((line) => line.length > 80)).toEqual([]);
  const leading = [...text.matchAll(/^ {2}([a-z]+) +\w/gm)].map(([, name]) => name);
  expect(leading.join(' ')).toBe('init add list verify setup check lock answer');
  const all = [
    ...program.commands.map((each) => each.name()),
    ...program.options.map(({ long }) => long),
  ];
  expect(text.split(/[\s,]+/)).toEqual(
    expect.arrayContaining(all.filter((name) => name !== '--version')),
  );
});

test("a command's help has the flags that matter to it", async () => {
  expect(flagsIn(await help('remove')).join(' ')).toBe(
    '--dry-run --no-verify --yes --help --config --agent --json',
  );
  expect(flagsIn(await help('credentials list')).join(' ')).toBe('--help --scope --user --json');
});

test('each flag that all commands accept is explained in the help of one', async () => {
  const explained = ['--version'];
  for (const path of pathsOf(program)) explained.push(...flagsIn(await help(path)));
  expect(explained).toEqual(expect.arrayContaining(program.options.map(({ long }) => long)));
});

test.each([
  '--no-audit --allow-host a.example --json credentials list',
  'credentials --no-audit --allow-host a.example --json list',
  'credentials list --no-audit --allow-host a.example --json',
])('a flag that the help leaves out is accepted in `%s`', async (words) => {
  expect(await project().run(words)).toMatchObject({
    code: 0,
    stdout: '{\n  "credentials": []\n}\n',
  });
});
