import type { ServerEntry } from './entry.js';

/** Programs that download a package and run it, and the words before the package's name. */
const RUNNERS = [
  ['npx'],
  ['bunx'],
  ['pnpx'],
  ['uvx'],
  ['pnpm', 'dlx'],
  ['yarn', 'dlx'],
  ['npm', 'exec'],
  ['pipx', 'run'],
  ['uv', 'tool', 'run'],
];
/** Options that name the package, and others whose value is not the package. */
const NAMING = ['--package', '--from', '--spec'];
const WITH_VALUE = ['-p', '--python', '--with', '--registry', '--index', '--index-url'];

/** For npm `-p` is the package and `1.2` a range. For Python they are its version, and exact. */
const NPM = { naming: [...NAMING, '-p'], exact: /.@v?\d+\.\d+\.\d+([+-][\w.+-]+)?$/ };
const PYTHON = { naming: NAMING, exact: /.(@|==)v?\d[\w.+-]*$/ };
const PYTHON_RUNNERS = ['uvx', 'uv', 'pipx'];
const NOT_FROM_A_REGISTRY = /^([./~]|[a-z]:\\|file:)|#\w|\.git@/i;

function packageAmong(words: readonly string[], naming: string[]): string | undefined {
  for (let index = 0; index < words.length; index++) {
    const word = words[index] as string;
    const [option = '', value] = word.split(/(?<=^-[\w-]{1,20})=/, 2);
    if (naming.includes(option)) return value ?? words[index + 1];
    if (word === '--no-install' || word === '--no') return undefined;
    if (!word.startsWith('-')) return word;
    if (WITH_VALUE.includes(word)) index++;
  }
  return undefined;
}

/** The package that a command would download in whichever version is newest, if there is one. */
export function unversionedPackage(entry: ServerEntry): string | undefined {
  if (entry.transport !== 'stdio') return undefined;
  const all = [entry.command, ...(entry.args ?? [])];
  const [command = '', ...args] = /^cmd(\.exe)?$/i.test(entry.command) ? all.slice(2) : all;
  const program = command
    .split(/[\\/]/)
    .at(-1)
    ?.replace(/\.(cmd|exe)$/i, '');
  const words = [program, ...args];
  const runner = RUNNERS.find((lead) => lead.every((word, index) => words[index] === word));
  const { naming, exact } = PYTHON_RUNNERS.includes(program ?? '') ? PYTHON : NPM;
  const name = runner && packageAmong(args.slice(runner.length - 1), naming);
  if (!name || exact.test(name) || NOT_FROM_A_REGISTRY.test(name)) return undefined;
  return name;
}
