// uv resolves into requirements with hashes that hold on every platform, and installs exactly those.

import { existsSync, readdirSync } from 'node:fs';
import { readFile, writeFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { buildOnce, step } from '../bundles/install.js';
import type { PackageLaunch } from '../config/launcher.js';
import type { Environment } from '../system/environment.js';
import { messageOf } from '../system/errors.js';
import { compact } from '../system/json.js';
import { withOwn } from '../system/sandbox/grants.js';
import { filesOfProgram } from '../system/sandbox/programs.js';
import type { Installer, Manager } from './installer.js';
import {
  asMismatch,
  folderFor,
  inScratch,
  noProgram,
  programFor,
  settingsOf,
} from './installer.js';

const SETTINGS = /^(UV_\w+|XDG_(CONFIG|DATA|CACHE)_HOME|NETRC)$/;
const ABOUT_INDEXES = /index|insecure|tls/;
const ABOUT_RESOLVING = /^--(prerelease|exclude-newer)$/;
const NAME = /^[a-z\d][\w.-]*/i;
const nameOf = (spec: string): string =>
  (NAME.exec(spec)?.[0] ?? '').toLowerCase().replace(/[_.-]+/g, '-');

function flagsOf({ options }: PackageLaunch, pattern: RegExp): string[] {
  return options
    .filter(([name]) => pattern.test(name))
    .map(([name, value]) => (value === true ? name : `${name}=${value}`));
}

/** uv does not read pip's settings, which are those of pipx. */
async function indexesOfPip(installer: Installer, folder: string): Promise<Environment> {
  const env = settingsOf(installer, /^(PIP_\w+|XDG_CONFIG_HOME)$/);
  const listed = await step(
    '',
    { folder },
    'python3',
    ['-I', '-m', 'pip', 'config', 'list'],
    env,
  ).catch(() => '');
  const setting = (name: string): string | undefined =>
    env[`PIP_${name.toUpperCase().replaceAll('-', '_')}`] ??
    new RegExp(`^\\w+\\.${name}='(.*)'`, 'm').exec(listed)?.[1]?.replaceAll('\\n', ' ');
  return compact({
    UV_INDEX_URL: setting('index-url'),
    UV_EXTRA_INDEX_URL: setting('extra-index-url'),
  }) as Environment;
}

async function uvIn(
  launch: PackageLaunch,
  installer: Installer,
  folder: string,
): Promise<(...args: string[]) => Promise<string>> {
  const env = settingsOf(installer, SETTINGS);
  if (launch.launcher === 'pipx') Object.assign(env, await indexesOfPip(installer, folder));
  // A Python that is downloaded in a sandbox would be gone afterwards.
  if (installer.sandbox) env.UV_PYTHON_DOWNLOADS = 'never';
  const program = programFor(installer, 'uv') ?? 'uv';
  const settings = [
    join(env.XDG_CONFIG_HOME ?? join(homedir(), '.config'), 'uv'),
    '/etc/uv',
    join(homedir(), '.netrc'),
  ];
  const site = {
    folder,
    sandbox: withOwn(installer.sandbox, [...settings, ...filesOfProgram(program)]),
  };
  return (...args) => step('uv', site, program, ['--no-progress', ...args], env);
}

export const pythonManager: Manager<PackageLaunch> = {
  async resolve(launch, installer) {
    if (!programFor(installer, 'uv')) return undefined;
    // `name@1.2` and `name@latest` are the launcher's own spellings.
    const specs = launch.specs.map((spec) =>
      spec.replace(/@latest$/, '').replace(/^([\w.,[\]-]+)@(?=v?\d[\w.!+-]*$)/, '$1=='),
    );
    return inScratch(installer, async (folder) => {
      const uv = await uvIn(launch, installer, folder);
      await writeFile(join(folder, 'wanted.in'), specs.join('\n'));
      const asked = new Map(launch.options).get('--python');
      const found = await uv(
        'python',
        'find',
        '--system',
        '--no-project',
        '--show-version',
        ...(asked ? [String(asked)] : []),
      ).catch(() => '');
      let version = /\d+\.\d+/.exec(found || String(asked))?.[0] ?? '3.12';
      const flags = [...flagsOf(launch, ABOUT_INDEXES), ...flagsOf(launch, ABOUT_RESOLVING)];
      const form = [
        '--universal',
        '--generate-hashes',
        '--refresh',
        '--no-header',
        '--no-annotate',
        '--output-file=wanted.txt',
      ];
      const compile = () =>
        uv('pip', 'compile', 'wanted.in', ...form, ...flags, `--python-version=${version}`);
      await compile().catch((error) => {
        // As the launcher does, it takes a later Python where the package needs one.
        const needed = /depends on Python>=(\d+\.\d+)/.exec(messageOf(error))?.[1];
        if (!needed || asked) throw error;
        version = needed;
        return compile();
      });
      const lines = (await readFile(join(folder, 'wanted.txt'), 'utf8')).replace(
        /\s*\\\r?\n\s*/g,
        ' ',
      );
      const requirements = lines.split(/\r?\n/).filter((line) => NAME.test(line));
      const isNamed = (line: string): boolean =>
        specs.some(
          (spec) =>
            nameOf(spec) === nameOf(line) ||
            (line.includes(spec.replace(/@[^@]*$/, '@')) && spec.includes('://')),
        );
      const versions = requirements
        .filter(isNamed)
        .map((line) => [nameOf(line), /(?:==|@(?=[0-9a-f]{40}))([^\s;]+)/.exec(line)?.[1] ?? '']);
      return { versions: Object.fromEntries(versions), python: { version, requirements } };
    });
  },

  async install(launch, installer, pin) {
    const { version = '3', requirements = [] } = pin.python ?? {};
    const python = String(new Map(launch.options).get('--python') ?? `>=${version}`);
    const folder = await buildOnce(
      folderFor(installer, [requirements, python]),
      async (scratch) => {
        const uv = await uvIn(launch, installer, scratch);
        await uv('venv', '--relocatable', '--no-project', `--python=${python}`, 'venv');
        // A line of a lock file that is no requirement would be an option of uv's.
        await writeFile(
          join(scratch, 'pinned.txt'),
          requirements.filter((line) => /^[a-z\d].*$/i.test(line)).join('\n'),
        );
        const options = [
          '--python=venv',
          '--no-deps',
          '--compile-bytecode',
          ...flagsOf(launch, ABOUT_INDEXES),
        ];
        await uv('pip', 'install', ...options, '--requirement=pinned.txt').catch(asMismatch);
      },
    );
    const bin = join(folder, 'venv', process.platform === 'win32' ? 'Scripts' : 'bin');
    const wanted = launch.program ?? launch.specs[0] ?? '';
    const names = [wanted, ...Object.keys(pin.versions ?? {})].map(nameOf);
    const programs = existsSync(bin) ? readdirSync(bin) : [];
    const program = [launch.program, ...(launch.program ? names.slice(0, 1) : names)]
      .map((name) =>
        programs.find((each) => each === name || nameOf(each.replace(/\.exe$/, '')) === name),
      )
      .find(Boolean);
    if (!program) throw noProgram(wanted);
    return { command: join(bin, program), args: (given) => given.slice(launch.rest), folder, bin };
  },
};
