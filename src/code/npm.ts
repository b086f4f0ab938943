// npm resolves into a lock file, and `npm ci` installs exactly that, checking each integrity hash.

import { existsSync, readFileSync } from 'node:fs';
import { readFile, rm, writeFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { basename, dirname, join, resolve } from 'node:path';
import { buildOnce, step } from '../bundles/install.js';
import type { CodePin, PackageLaunch } from '../config/launcher.js';
import type { JsonObject } from '../system/json.js';
import { compact, isObject, mapValues } from '../system/json.js';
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

const SETTINGS =
  /^npm_config_((@.+:)?registry|\/\/.+|_\w+|cache|(prefer_)?offline|(user|global)config|ca|cafile|strict_ssl|before|min_release_age|ignore_scripts)$/i;
const ALWAYS = [
  '--no-audit',
  '--no-fund',
  '--no-update-notifier',
  '--package-lock',
  '--loglevel=error',
];
/** What `npm ci` needs of each package. The rest would only lengthen the lock. */
const KEPT = `name version resolved integrity bin dependencies optionalDependencies peerDependencies
  peerDependenciesMeta bundleDependencies inBundle optional peer os cpu libc hasInstallScript hasShrinkwrap`.split(
  /\s+/,
);

function foldersAbove(folder: string): string[] {
  return dirname(folder) === folder ? [folder] : [folder, ...foldersAbove(dirname(folder))];
}

const textOf = (file: string): string => (existsSync(file) ? readFileSync(file, 'utf8') : '');

/** The launcher takes the project's own copy, for which the project's lock file answers. */
export function isInstalledLocally({ specs, launcher }: PackageLaunch, cwd: string): boolean {
  const has = (name: string) => (folder: string) =>
    [name, `.bin/${name}`].some((each) => existsSync(join(folder, 'node_modules', each)));
  return !launcher.startsWith('pnp') && specs.every((spec) => foldersAbove(cwd).some(has(spec)));
}

/** Runs npm in `folder`, with the registry settings that the launcher would have had. */
async function npm(
  launch: PackageLaunch,
  installer: Installer,
  folder: string,
  ...args: string[]
): Promise<void> {
  const { cwd, sandbox } = installer;
  const isRoot = (each: string): boolean =>
    ['package.json', 'node_modules'].some((name) => existsSync(join(each, name)));
  const ofProject = textOf(join(foldersAbove(cwd).find(isRoot) ?? cwd, '.npmrc'));
  const given = settingsOf(installer, SETTINGS);
  const userFile = resolve(
    given.npm_config_userconfig ?? given.NPM_CONFIG_USERCONFIG ?? join(homedir(), '.npmrc'),
  );
  // A settings file refers to its tokens by variable.
  const referred = [...(ofProject + textOf(userFile)).matchAll(/\$\{(\w+)\??\}/g)].map(
    ([, name]) => name,
  );
  const env = { ...settingsOf(installer, new RegExp(`^(${referred.join('|')})$`)), ...given };
  const ofBun =
    launch.launcher.startsWith('bun') &&
    settingsOf(installer, /^BUN_CONFIG_REGISTRY$/).BUN_CONFIG_REGISTRY;
  const registry = new Map(launch.options).get('--registry') ?? ofBun;
  const program = programFor(installer, 'npm') ?? 'npm';
  const site = { folder, sandbox: withOwn(sandbox, [userFile, ...filesOfProgram(program)]) };
  const flags = [...ALWAYS, `--prefix=${folder}`, ...(registry ? [`--registry=${registry}`] : [])];
  await writeFile(join(folder, '.npmrc'), ofProject, { mode: 0o600 });
  await step(
    `npm ${args[0]}`,
    site,
    program,
    [args[0] as string, ...flags, ...args.slice(1)],
    env,
  ).finally(() => rm(join(folder, '.npmrc'), { force: true }));
}

/** npm does not read Bun's own settings, and would look a private name up in the public registry. */
function hasBunRegistry({ launcher }: PackageLaunch, { cwd }: Installer): boolean {
  const files = [
    join(cwd, 'bunfig.toml'),
    join(process.env.XDG_CONFIG_HOME ?? homedir(), '.bunfig.toml'),
  ];
  return launcher.startsWith('bun') && files.some((file) => /registry|scopes/.test(textOf(file)));
}

/** As npx chooses: the package's only program, or the one with its name. */
function programOf(name: string, { npm: packages }: CodePin): string {
  const bin = packages?.[`node_modules/${name}`]?.bin;
  const isOnly = isObject(bin) && new Set(Object.values(bin)).size === 1;
  return basename(isOnly ? (Object.keys(bin)[0] ?? name) : name);
}

export const npmManager: Manager<PackageLaunch> = {
  async resolve(launch, installer) {
    if (!programFor(installer, 'npm') || hasBunRegistry(launch, installer)) return undefined;
    return inScratch(installer, async (folder) => {
      await writeFile(join(folder, 'package.json'), '{}');
      const options = [
        '--package-lock-only',
        '--lockfile-version=3',
        '--omit-lockfile-registry-resolved',
      ];
      const saving = ['--save', '--save-exact', '--prefer-online', '--ignore-scripts'];
      await npm(launch, installer, folder, 'install', ...options, ...saving, '--', ...launch.specs);
      const { packages } = JSON.parse(await readFile(join(folder, 'package-lock.json'), 'utf8'));
      const kept = (each: JsonObject): JsonObject =>
        compact(Object.fromEntries(KEPT.map((key) => [key, each[key]])));
      const { dependencies } = packages[''];
      return {
        versions: mapValues(dependencies, (_, name) =>
          String(packages[`node_modules/${name}`].version),
        ),
        npm: { ...mapValues(packages as Record<string, JsonObject>, kept), '': { dependencies } },
      };
    });
  },

  async install(launch, installer, pin) {
    const { launcher, options, rest } = launch;
    const names = Object.keys(pin.versions ?? {});
    const has = (name: string): boolean => options.some(([each]) => each === name);
    const runsScripts = !installer.sandbox && !has('--ignore-scripts');
    // pnpm and Bun run no dependency's install scripts.
    const runsAll = runsScripts && launcher.startsWith('np');
    const folder = await buildOnce(
      folderFor(installer, [pin.npm, runsScripts, runsAll]),
      async (scratch) => {
        await writeFile(join(scratch, 'package.json'), JSON.stringify(pin.npm?.['']));
        await writeFile(
          join(scratch, 'package-lock.json'),
          JSON.stringify({ lockfileVersion: 3, packages: pin.npm }),
        );
        await npm(launch, installer, scratch, 'ci', ...(runsAll ? [] : ['--ignore-scripts'])).catch(
          asMismatch,
        );
        const built = names.filter((name) => pin.npm?.[`node_modules/${name}`]?.hasInstallScript);
        if (runsScripts && !runsAll && built.length > 0)
          await npm(launch, installer, scratch, 'rebuild', '--', ...built);
      },
    );
    const bin = join(folder, 'node_modules/.bin');
    const file = join(bin, launch.program ?? programOf(names[0] ?? '', pin));
    // With --package, the program may be any on PATH.
    const command = existsSync(file) ? file : launch.program;
    if (!command) throw noProgram(launch.specs[0] ?? '');
    if (has('--bun'))
      return { command: 'bun', args: (given) => [command, ...given.slice(rest)], folder, bin };
    return { command, args: (given) => given.slice(rest), folder, bin };
  },
};
