import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, rename, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { maskSecrets } from '../../config/mask.js';
import { type Environment, inheritedEnvironment } from '../../system/environment.js';
import { PatchbayError } from '../../system/errors.js';
import { findProgram } from '../../system/process.js';
import { cleanText } from '../../system/text.js';
import { runProgram } from '../run.js';
import { baseEnvironment } from './environment.js';

const INSTALL_MS = 10 * 60_000;
// Installers get the user's registry, proxy and certificate settings, and never a tool's own variables.
const INSTALLER_SETTING =
  /^(npm_config_(registry|cache|cafile|offline|userconfig)|PIP_\w+|GO\w+|CGO_ENABLED|(https?|no)_proxy|SSL_CERT_\w+|NODE_EXTRA_CA_CERTS|\w+_CA_BUNDLE|XDG_CACHE_HOME|PYENV_\w+)$/i;
const building = new Map<string, Promise<string>>();

function installerEnvironment(): Environment {
  const settings = Object.entries(inheritedEnvironment()).filter(
    ([name]) => INSTALLER_SETTING.test(name) && !/^GOOGLE|^GOOS$|^GOARCH$/i.test(name),
  );
  return { ...baseEnvironment(), ...Object.fromEntries(settings) };
}

/** Runs an installer or a compiler, and returns what it printed. */
export async function step(
  what: string,
  cwd: string,
  command: string,
  args: string[],
  env: Environment = {},
): Promise<string> {
  const result = await runProgram({
    command,
    args,
    cwd,
    env: { ...installerEnvironment(), ...env },
    timeoutMs: INSTALL_MS,
    maxOutputBytes: 16 * 1024 * 1024,
  });
  if (result.exitCode === 0) return result.stdout.trim();
  const said = cleanText(maskSecrets(result.stderr || result.stdout), 100_000).slice(-1500);
  throw new PatchbayError(
    'install_failed',
    `${what} failed${result.stopped ? ` (${result.stopped})` : ''}: ${said}`,
  );
}

/** Fills a cache folder once. It appears whole or not at all, so processes can race and a kill leaves no half. */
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
      await rename(scratch, folder).catch((error) => existsSync(folder) || Promise.reject(error));
      return folder;
    } finally {
      building.delete(folder);
      await rm(scratch, { recursive: true, force: true });
    }
  }
  const started = building.get(folder) ?? build();
  building.set(folder, started);
  return started;
}

export async function installNpm(folder: string, packages: string[]): Promise<void> {
  await writeFile(join(folder, 'package.json'), '{"private":true}\n');
  const options = [
    '--ignore-scripts',
    '--install-links',
    '--no-audit',
    '--no-fund',
    '--no-package-lock',
  ];
  await step('npm install', folder, 'npm', ['install', ...options, '--', ...packages]);
}

export const VENV_PYTHON = process.platform === 'win32' ? 'Scripts/python.exe' : 'bin/python';

export async function installPip(
  folder: string,
  python: string,
  packages: string[],
): Promise<void> {
  await step('Creating a Python venv', folder, python, ['-m', 'venv', folder]);
  await step('pip install', folder, join(folder, VENV_PYTHON), [
    '-m',
    'pip',
    'install',
    '--no-input',
    '--disable-pip-version-check',
    ...packages,
  ]);
}

export const GO_BINARY = process.platform === 'win32' ? 'tool.exe' : 'tool';

export async function buildGo(folder: string, source: string, modules: string[]): Promise<void> {
  const go = (what: string, ...args: string[]): Promise<string> =>
    step(what, folder, 'go', args, { GOWORK: 'off' });
  await writeFile(join(folder, 'main.go'), source);
  await go('go mod init', 'mod', 'init', 'tool');
  if (modules.length > 0) await go('go get', 'get', ...modules);
  await go('Compiling the Go code', 'build', '-buildvcs=false', '-o', GO_BINARY, '.');
}

const PACKAGE_MANAGERS = [
  ['apt-get', 'sudo apt-get install', 'dpkg', '-s'],
  ['dnf', 'sudo dnf install', 'rpm', '-q'],
  ['yum', 'sudo yum install', 'rpm', '-q'],
  ['apk', 'sudo apk add', 'apk', 'info', '-e'],
  ['brew', 'brew install', 'brew', 'list'],
] as const;

export const packageName = (spec: string): string => spec.replace(/[=:].*/, '');

export function installCommand(names: string[]): string {
  const [, install = 'your package manager to install'] =
    PACKAGE_MANAGERS.find(([manager]) => findProgram(manager)) ?? [];
  return `${install} ${names.join(' ')}`;
}

/** System packages need root, so they are only checked for: as a program on PATH, or else with the package manager. */
export async function requireSystemPackages(packages: string[]): Promise<void> {
  const [, , command, ...query] = PACKAGE_MANAGERS.find(([manager]) => findProgram(manager)) ?? [];
  const missing: string[] = [];
  for (const name of packages.map(packageName).filter((each) => !findProgram(each))) {
    const installed =
      command &&
      (await step('', process.cwd(), command, [...query, name]).then(
        () => true,
        () => false,
      ));
    if (!installed) missing.push(name);
  }
  if (missing.length === 0) return;
  throw new PatchbayError(
    'install_failed',
    `This tool needs the system package ${missing.join(', ')}.`,
    {
      hint: `Run: ${installCommand(missing)}`,
    },
  );
}
