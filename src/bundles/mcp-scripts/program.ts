import { existsSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { lazy } from '../../system/async.js';
import { PatchbayError } from '../../system/errors.js';
import { fingerprint } from '../../system/json.js';
import { findProgram } from '../../system/process.js';
import type { Finding } from '../tool.js';
import type { Language } from './definition.js';
import * as generate from './generate.js';
import * as install from './install.js';

export interface Program extends generate.Body {
  language: Language;
  dependencies: string[];
}

export interface Prepared {
  command: string;
  args: string[];
  /** The cached file that it runs. */
  file: string;
}

const PYTHON = process.platform === 'win32' ? 'python' : 'python3';
const INTERPRETERS = { script: undefined, run: 'bash', py: PYTHON, go: 'go' };

// A version manager's shim can take longer than the script, so the interpreter behind it is asked for once.
const realPython = lazy(() =>
  install.step('Starting Python', tmpdir(), PYTHON, ['-c', 'import sys; print(sys.executable)']),
);
const prepared = new WeakMap<Program, Map<string, Prepared>>();

export function missingPrograms({ language, dependencies }: Program): Finding[] {
  const interpreter = INTERPRETERS[language];
  const packages =
    language === 'run'
      ? dependencies.map(install.packageName).filter((name) => !findProgram(name))
      : [];
  return [
    ...(interpreter && !findProgram(interpreter)
      ? [{ code: 'missing_interpreter', message: `It needs ${interpreter}, which is not on PATH.` }]
      : []),
    ...(packages.length > 0
      ? [
          {
            code: 'missing_package',
            message: `It may lack a system package. Run: ${install.installCommand(packages)}`,
          },
        ]
      : []),
  ];
}

async function build(program: Program, cacheDir: string): Promise<Prepared> {
  const { language } = program;
  const packages = program.dependencies.toSorted();
  const missing = missingPrograms(program).find(({ code }) => code === 'missing_interpreter');
  if (missing)
    throw new PatchbayError('spawn_failed', `This tool cannot run. ${missing.message}`, {
      hint: 'Install it.',
    });
  const cached = (
    kind: string,
    key: unknown,
    fill: (folder: string) => Promise<unknown>,
  ): Promise<string> | string =>
    install.buildOnce(join(cacheDir, `${kind}-${fingerprint(key)}`), fill);
  const save = async (name: string, source: string): Promise<string> =>
    join(await cached('code', source, (folder) => writeFile(join(folder, name), source)), name);

  if (language === 'go') {
    const source = generate.go(program);
    const file = join(
      await cached('go', [source, packages], (folder) => install.buildGo(folder, source, packages)),
      install.GO_BINARY,
    );
    return { command: file, args: [], file };
  }
  if (language === 'run') {
    await install.requireSystemPackages(packages);
    const file = await save('tool.sh', generate.bash(program));
    return { command: findProgram('bash') ?? 'bash', args: [file], file };
  }
  if (language === 'py') {
    const python = await realPython();
    const venv =
      packages.length > 0 &&
      (await cached('pip', [python, packages], (folder) =>
        install.installPip(folder, python, packages),
      ));
    const file = await save('tool.py', generate.python(program));
    return { command: venv ? join(venv, install.VENV_PYTHON) : python, args: [file], file };
  }
  const source = generate.javascript(program);
  if (packages.length === 0) {
    const file = await save('tool.cjs', source);
    return { command: process.execPath, args: [file], file };
  }
  // The program stands beside its packages, where both `require` and `import()` look.
  const modules = await cached('npm', packages, (folder) => install.installNpm(folder, packages));
  const folder = await install.buildOnce(join(modules, fingerprint(source)), (scratch) =>
    writeFile(join(scratch, 'tool.cjs'), source),
  );
  return {
    command: process.execPath,
    args: [join(folder, 'tool.cjs')],
    file: join(folder, 'tool.cjs'),
  };
}

/** Writes, installs and compiles what the program needs, once, and says how to start it. */
export async function prepareProgram(program: Program, cacheDir: string): Promise<Prepared> {
  const byCache = prepared.get(program) ?? new Map<string, Prepared>();
  prepared.set(program, byCache);
  const known = byCache.get(cacheDir);
  if (known && existsSync(known.file)) return known;
  const built = await build(program, cacheDir);
  byCache.set(cacheDir, built);
  return built;
}
