import { existsSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { lazy } from '../../system/async.js';
import { PatchbayError } from '../../system/errors.js';
import { findProgram } from '../../system/find-program.js';
import { fingerprint } from '../../system/json.js';
import { type Sandbox, withOwn } from '../../system/sandbox/grants.js';
import { filesOfProgram } from '../../system/sandbox/programs.js';
import {
  buildGo,
  buildOnce,
  GO_BINARY,
  installCommand,
  installNpm,
  installPip,
  notOnPath,
  requireSystemPackages,
  step,
  VENV_PYTHON,
} from '../install.js';
import type { Finding } from '../tool.js';
import * as generate from './generate.js';

export const LANGUAGES = ['script', 'run', 'py', 'go'] as const;
type Language = (typeof LANGUAGES)[number];

export interface Program extends generate.Body {
  language: Language;
  dependencies: string[];
}

interface Prepared {
  command: string;
  args: string[];
  /** The cached file that it runs. */
  file: string;
  /** What else it reads, which a sandbox must show. */
  needs?: string[];
}

interface Place {
  cacheDir: string;
  sandbox?: Sandbox;
}

const PYTHON = process.platform === 'win32' ? 'python' : 'python3';
const INTERPRETERS = { script: undefined, run: 'bash', py: PYTHON, go: 'go' };

// A version manager's shim can take longer to start than the script takes to run, so the path of
// the real interpreter is looked up once.
const realPython = lazy(() =>
  step('Starting Python', { folder: tmpdir() }, PYTHON, [
    '-c',
    'import sys; print(sys.executable)',
  ]),
);
const prepared = new WeakMap<Program, Map<string, Prepared>>();

export function missingPrograms({ language, dependencies }: Program): Finding[] {
  const findings: Finding[] = [];
  const interpreter = INTERPRETERS[language];
  if (interpreter && !findProgram(interpreter)) {
    const message = `It needs ${interpreter}, which is not on PATH.`;
    findings.push({ code: 'missing_interpreter', message });
  }
  if (language !== 'run') return findings;

  const packages = notOnPath(dependencies);
  if (packages.length > 0) {
    const message = `It may lack a system package. Run: ${installCommand(packages)}`;
    findings.push({ code: 'missing_package', message });
  }
  return findings;
}

/** The folder in the cache for this kind of content and this key. */
function cacheFolder(cacheDir: string, kind: string, key: unknown): string {
  return join(cacheDir, `${kind}-${fingerprint(key)}`);
}

/** Writes `source` as the only file of a cache folder, and gives the file's path. */
async function save(folder: string, name: string, source: string): Promise<string> {
  await buildOnce(folder, (scratch) => writeFile(join(scratch, name), source));
  return join(folder, name);
}

type Builder = (program: Program, packages: string[], place: Place) => Promise<Prepared>;

const BUILDERS: Record<Language, Builder> = {
  async go(program, packages, { cacheDir, sandbox }) {
    const source = generate.go(program);
    const folder = cacheFolder(cacheDir, 'go', [source, packages]);
    await buildOnce(folder, (scratch) => buildGo({ folder: scratch, sandbox }, source, packages));
    const file = join(folder, GO_BINARY);
    return { command: file, args: [], file };
  },

  async run(program, packages, { cacheDir }) {
    await requireSystemPackages(packages);
    const source = generate.bash(program);
    const file = await save(cacheFolder(cacheDir, 'code', source), 'tool.sh', source);
    return { command: findProgram('bash') ?? 'bash', args: [file], file };
  },

  async py(program, packages, { cacheDir, sandbox }) {
    const python = await realPython();
    let command = python;
    const needs = filesOfProgram(python);
    if (packages.length > 0) {
      const venv = cacheFolder(cacheDir, 'pip', [python, packages]);
      await buildOnce(venv, (scratch) =>
        installPip({ folder: scratch, sandbox: withOwn(sandbox, needs) }, python, packages),
      );
      command = join(venv, VENV_PYTHON);
      needs.push(venv);
    }
    const source = generate.python(program);
    const file = await save(cacheFolder(cacheDir, 'code', source), 'tool.py', source);
    return { command, args: [file], file, needs };
  },

  async script(program, packages, { cacheDir, sandbox }) {
    const source = generate.javascript(program);
    let folder = cacheFolder(cacheDir, 'code', source);
    const needs: string[] = [];
    if (packages.length > 0) {
      const modules = cacheFolder(cacheDir, 'npm', packages);
      await buildOnce(modules, (scratch) => installNpm({ folder: scratch, sandbox }, packages));
      // Node looks for packages in the folders above a program, so the program goes below them.
      folder = join(modules, fingerprint(source));
      needs.push(join(modules, 'node_modules'));
    }
    const file = await save(folder, 'tool.cjs', source);
    return { command: process.execPath, args: [file], file, needs };
  },
};

/** Writes, installs and compiles what the program needs, once, and says how to start it. */
export async function prepareProgram(program: Program, place: Place): Promise<Prepared> {
  const { sandbox } = place;
  // An install can keep what it could read, so it is not shared with a tool that may read less.
  const cacheDir = sandbox ? cacheFolder(place.cacheDir, 'sandbox', sandbox.read) : place.cacheDir;
  const byCache = prepared.get(program) ?? new Map<string, Prepared>();
  prepared.set(program, byCache);
  const known = byCache.get(cacheDir);
  if (known && existsSync(known.file)) return known;
  const missing = missingPrograms(program).find(({ code }) => code === 'missing_interpreter');
  if (missing) {
    const message = `This tool cannot run. ${missing.message}`;
    throw new PatchbayError('spawn_failed', message, { hint: 'Install it.' });
  }
  const packages = program.dependencies.toSorted();
  const built = await BUILDERS[program.language](program, packages, { cacheDir, sandbox });
  byCache.set(cacheDir, built);
  return built;
}
