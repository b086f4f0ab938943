// Fills cache folders by running npm, pip and Go, and checks for system packages.

import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, rename, rm, writeFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { ignore } from '../system/async.js';
import { addressSettings, type Environment, matchingEnvironment } from '../system/environment.js';
import { PatchbayError } from '../system/errors.js';
import { findProgram } from '../system/find-program.js';
import { maskSecrets } from '../system/mask.js';
import { type Sandbox, withOwn } from '../system/sandbox/grants.js';
import { cleanText } from '../system/text.js';
import { baseEnvironment } from './mcp-scripts/environment.js';
import { runProgram } from './run.js';

const INSTALL_MS = 10 * 60_000;
const INSTALL_OUTPUT_BYTES = 16 * 1024 * 1024;
// A failure quotes the end of the output, where installers put the cause.
const LONGEST_CLEANED_OUTPUT = 100_000;
const LONGEST_QUOTE = 1500;
// Installers get the user's settings, logins included, and never a tool's own variables.
const INSTALLER_SETTINGS = [
  /^npm_config_(cache|offline|userconfig)$/i,
  /^(PIP_\w+|PYENV_\w+|CGO_ENABLED|XDG_CACHE_HOME)$/i,
  // Not those that belong to Google's tools, or would compile for another machine.
  /^GO(?!OGLE|OS$|ARCH$)\w+$/i,
];

function installerEnvironment(): Environment {
  return { ...baseEnvironment(), ...addressSettings(), ...matchingEnvironment(INSTALLER_SETTINGS) };
}

/** The folder that an installer fills, and the sandbox of the tool that it is for. */
interface Site {
  folder: string;
  sandbox?: Sandbox;
}

/** An installer gets the network. Of what it writes, only its own folder is kept. */
function installerSandbox({ folder, sandbox }: Site): Sandbox | undefined {
  const installing = sandbox && { ...sandbox, network: true, write: [], discardsWrites: true };
  return withOwn(installing, [], [folder]);
}

/** Runs an installer or a compiler, and returns what it printed. */
export async function step(
  what: string,
  site: Site,
  command: string,
  args: string[],
  env: Environment = {},
): Promise<string> {
  const result = await runProgram({
    command,
    args,
    cwd: site.folder,
    env: { ...installerEnvironment(), ...env },
    sandbox: installerSandbox(site),
    timeoutMs: INSTALL_MS,
    maxOutputBytes: INSTALL_OUTPUT_BYTES,
  });
  if (result.exitCode === 0) return result.stdout.trim();
  const output = cleanText(maskSecrets(result.stderr || result.stdout), LONGEST_CLEANED_OUTPUT);
  const why = result.stopped ? ` (${result.stopped})` : '';
  throw new PatchbayError(
    'install_failed',
    `${what} failed${why}: ${output.slice(-LONGEST_QUOTE)}`,
    site.sandbox && {
      hint: 'It ran in a sandbox. A package on this computer needs "read" in the policy.',
    },
  );
}

export async function installNpm({ folder, sandbox }: Site, packages: string[]): Promise<void> {
  await writeFile(join(folder, 'package.json'), '{"private":true}\n');
  const options = [
    '--ignore-scripts',
    '--install-links',
    '--no-audit',
    '--no-fund',
    '--no-package-lock',
  ];
  // Without it, a private package's name would be looked up in the public registry.
  const { npm_config_userconfig: lower, NPM_CONFIG_USERCONFIG: upper } = process.env;
  const settings = resolve(lower ?? upper ?? join(homedir(), '.npmrc'));
  const site = { folder, sandbox: withOwn(sandbox, [settings]) };
  await step('npm install', site, 'npm', ['install', ...options, '--', ...packages]);
}

export const VENV_PYTHON = process.platform === 'win32' ? 'Scripts/python.exe' : 'bin/python';

export async function installPip(site: Site, python: string, packages: string[]): Promise<void> {
  await step('Creating a Python venv', site, python, ['-m', 'venv', site.folder]);
  await step('pip install', site, join(site.folder, VENV_PYTHON), [
    '-m',
    'pip',
    'install',
    '--no-input',
    '--disable-pip-version-check',
    ...packages,
  ]);
}

export const GO_BINARY = process.platform === 'win32' ? 'tool.exe' : 'tool';

export async function buildGo(site: Site, source: string, modules: string[]): Promise<void> {
  const go = (what: string, ...args: string[]): Promise<string> =>
    step(what, site, 'go', args, { GOWORK: 'off' });
  await writeFile(join(site.folder, 'main.go'), source);
  await go('go mod init', 'mod', 'init', 'tool');
  if (modules.length > 0) await go('go get', 'get', ...modules);
  await go('Compiling the Go code', 'build', '-buildvcs=false', '-o', GO_BINARY, '.');
}

const building = new Map<string, Promise<string>>();

/**
 * Fills a cache folder once. The work is done in a scratch folder that is then renamed, so neither
 * a second process nor a kill can leave the folder half filled.
 */
export function buildOnce(
  folder: string,
  fill: (scratch: string) => Promise<unknown>,
): Promise<string> | string {
  if (existsSync(folder)) return folder;
  async function build(): Promise<string> {
    await mkdir(dirname(folder), { recursive: true, mode: 0o700 });
    const scratch = await mkdtemp(`${folder}.tmp-`);
    try {
      await fill(scratch);
      await rename(scratch, folder).catch((error) => {
        // Another process may have finished the same folder first.
        if (!existsSync(folder)) throw error;
      });
      return folder;
    } finally {
      await rm(scratch, { recursive: true, force: true });
    }
  }
  const started = building.get(folder) ?? build().finally(() => building.delete(folder));
  building.set(folder, started);
  return started;
}

/** `query` succeeds for a package that is installed. */
const PACKAGE_MANAGERS = [
  { program: 'apt-get', install: 'sudo apt-get install', query: ['dpkg', '-s'] },
  { program: 'dnf', install: 'sudo dnf install', query: ['rpm', '-q'] },
  { program: 'yum', install: 'sudo yum install', query: ['rpm', '-q'] },
  { program: 'apk', install: 'sudo apk add', query: ['apk', 'info', '-e'] },
  { program: 'brew', install: 'brew install', query: ['brew', 'list'] },
];

const packageManager = () => PACKAGE_MANAGERS.find(({ program }) => findProgram(program));

async function isInstalled(name: string, [command, ...args]: string[]): Promise<boolean> {
  if (!command) return false;
  const answer = await step('', { folder: process.cwd() }, command, [...args, name]).catch(ignore);
  return answer !== undefined;
}

/** The names of those that are not a program on PATH. */
export function notOnPath(packages: string[]): string[] {
  return packages.map((spec) => spec.replace(/[=:].*/, '')).filter((name) => !findProgram(name));
}

export function installCommand(names: string[]): string {
  const install = packageManager()?.install ?? 'your package manager to install';
  return `${install} ${names.join(' ')}`;
}

/**
 * System packages need root, so they are only checked for: as a program on PATH, or else with the
 * package manager.
 */
export async function requireSystemPackages(packages: string[]): Promise<void> {
  const query = packageManager()?.query ?? [];
  const missing: string[] = [];
  for (const name of notOnPath(packages)) {
    if (!(await isInstalled(name, query))) missing.push(name);
  }
  if (missing.length === 0) return;
  const message = `This tool needs the system package ${missing.join(', ')}.`;
  throw new PatchbayError('install_failed', message, { hint: `Run: ${installCommand(missing)}` });
}
