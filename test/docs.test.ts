import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { createProgram } from '../src/cli/program.js';
import { needs, root } from './support/needs.js';
import { BIN, node, project, start } from './support/processes.js';
import { MARKER, mcpServer } from './support/servers.js';

const read = (path) => readFileSync(join(root, path), 'utf8');
const filesIn = (folder, ending) =>
  readdirSync(join(root, folder), { recursive: true }).flatMap((name) =>
    name.endsWith(ending) ? join(folder, name) : [],
  );
const PAGES = ['README.md', 'CONTRIBUTING.md', 'SECURITY.md', ...filesIn('docs', '.md')];
const blocksOf = (text) =>
  [...text.matchAll(/^```(\w+) ?(.*)\n([\s\S]*?)^```/gm)].map(([, language, mark, code]) => ({
    language,
    mark,
    code,
  }));

// What the README leaves to its reader.
const READER = `import { aiSdkModel } from '${join(root, 'examples/support/scripted-models.mjs')}';
const model = aiSdkModel((function* () { if (!(yield ['read_config', {}]).ok) process.exit(1); return 'Done.'; })());
const ask = () => 'later';`;

needs('bash').describe('the samples', () => {
  test.each(PAGES.filter((page) => blocksOf(read(page)).some(({ mark }) => mark !== 'manual')))(
    'of %s run',
    async (page) => {
      const { origin } = await mcpServer();
      const cli = project({ 'node_modules/.bin/.keep': '' });
      for (const [name, target] of Object.entries({
        'mcp-patchbay': root,
        ai: join(root, 'node_modules/ai'),
        '.bin/patchbay': BIN,
      })) {
        symlinkSync(target, join(cli.dir, 'node_modules', name));
      }
      const PATH = `${join(cli.dir, 'node_modules/.bin')}:${process.env.PATH}`;
      const options = { cwd: cli.dir, env: { ...cli.env, PATH, HOME: cli.dir, CRM_TOKEN: MARKER } };
      for (const { language, mark, code } of blocksOf(
        read(page).replaceAll('https://crm.example', origin),
      )) {
        if (mark.startsWith('file=')) {
          const file = join(cli.dir, mark.slice('file='.length));
          mkdirSync(dirname(file), { recursive: true });
          writeFileSync(file, code);
        } else if (mark !== 'manual') {
          const running =
            language === 'sh'
              ? start('bash', ['-euo', 'pipefail', '-c', code], options)
              : node(
                  ['--input-type=module', '-e', (page === 'README.md' ? READER : '') + code],
                  options,
                );
          const { code: exitCode, stdout, stderr } = await running.done;
          expect(
            exitCode === 0 && !/isError: true|ok: false/.test(stdout) ? '' : code + stdout + stderr,
          ).toBe('');
        }
      }
    },
  );
});

test.each(PAGES)('the commands, flags and links of %s exist', (page) => {
  const text = read(page);
  const program = createProgram();
  const code = [
    ...blocksOf(text).flatMap((block) => block.code.split('\n')),
    ...[...text.replace(/^```[\s\S]*?^```/gm, '').matchAll(/`([^`]+)`/g)].map(([, span]) => span),
  ];
  for (const words of code
    .filter((line) => /^patchbay [a-z]/.test(line))
    .map((line) => line.split(' -- ')[0].split(/\s+/).slice(1))) {
    const below = (parent, name) => parent.commands.find((each) => each.name() === name);
    const command = below(program, words[0]);
    const flags = [program, command, below(command, words[1])].flatMap(
      (each) => each?.options.map(({ long }) => long) ?? [],
    );
    expect(flags).toEqual(expect.arrayContaining(words.filter((word) => word.startsWith('--'))));
  }
  for (const [, path, anchor] of text.matchAll(/\]\(([^)#]+)#?([^)]*)\)/g)) {
    const target = join(dirname(page), path);
    expect(existsSync(join(root, target)) && target).toBe(target);
    if (anchor) expect(read(target).toLowerCase()).toContain(`# ${anchor.replaceAll('-', ' ')}\n`);
  }
});

test('ResultCode lists the codes that the source gives', () => {
  const source = filesIn('src', '.ts').map(read).join('');
  const given = /(?:PatchbayError\(|refuse\(|fail\(|warn\(|\bcode: )\s*'([a-z_]+)'/g;
  const codes = [...source.matchAll(given)].map(([, code]) => code);
  const typed = [...read('src/system/codes.ts').matchAll(/'(\w+)'/g)].map(([, code]) => code);
  expect(codes.filter((code) => !typed.includes(code))).toEqual([]);
});
