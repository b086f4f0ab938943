// `npx PACKAGE` installs and runs in one process, which would need the network for both.
import { existsSync, readFileSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { minimalEnvironment } from '../system/environment.js';
import { PatchbayError } from '../system/errors.js';
import { compact, fingerprint, isObject, own, parseJsonOr } from '../system/json.js';
import type { Command } from '../system/process.js';
import { type Sandbox, withOwn } from '../system/sandbox/grants.js';
import { buildOnce, installNpm } from './install.js';

const PACKAGE = /^((?:@\w[\w.-]*\/)?\w[\w.-]*)(?:@[\w.^~+-]+)?$/;

function isInstalledAbove(folder: string, name: string): boolean {
  const isHere = [name, `.bin/${name}`].some((each) =>
    existsSync(join(folder, 'node_modules', each)),
  );
  return isHere || (dirname(folder) !== folder && isInstalledAbove(dirname(folder), name));
}

/** As npx chooses: the package's only program, or the one with its name. */
function programOf(folder: string, name: string): string {
  const manifest = readFileSync(join(folder, 'node_modules', name, 'package.json'), 'utf8');
  const bin = own(parseJsonOr(manifest), 'bin');
  const isOnly = isObject(bin) && new Set(Object.values(bin)).size === 1;
  const chosen = basename(isOnly ? (Object.keys(bin)[0] ?? name) : name);
  const file = join(folder, 'node_modules/.bin', chosen);
  if (existsSync(file)) return file;
  const message = `The package ${name} has no program that npx would run.`;
  throw new PatchbayError('spawn_failed', message, { hint: "Check the package's name." });
}

/** Installs the package of a plain `npx` command, and gives the command that runs it. */
export async function withoutNpx(spec: Command, sandbox: Sandbox): Promise<Command> {
  if (basename(spec.command) !== 'npx') return spec;
  const at = spec.args.findIndex((word) => !['-y', '--yes'].includes(word));
  const [wanted, name] = PACKAGE.exec(spec.args[at] ?? '') ?? [];
  if (!wanted || !name) return spec;
  // npx would prefer the project's own copy to whatever has that name in the registry.
  if (wanted === name && isInstalledAbove(resolve(spec.cwd ?? '.'), name)) return spec;
  // Only the entry's own. The installer has this machine's already, with its login.
  const usual = minimalEnvironment();
  const registry = ['npm_config_registry', 'NPM_CONFIG_REGISTRY']
    .filter((variable) => spec.env[variable] !== usual[variable])
    .map((variable) => spec.env[variable])[0];
  const folder = join(sandbox.home, 'cache', `npx-${fingerprint(compact({ wanted, registry }))}`);
  await buildOnce(folder, (scratch) =>
    installNpm({ folder: scratch, sandbox: { ...sandbox, read: [] } }, [wanted], registry),
  );
  return {
    ...spec,
    command: programOf(folder, name),
    args: spec.args.slice(at + 1),
    sandbox: withOwn(sandbox, [folder]),
  };
}
