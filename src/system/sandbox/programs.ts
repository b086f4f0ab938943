// Which files make up the programs of this computer, wherever they are installed.
import { existsSync, readlinkSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, delimiter, dirname, isAbsolute, join, resolve } from 'node:path';
import { findProgram } from '../find-program.js';
import { isInside, realPath } from '../paths.js';

const SYSTEM = ['/usr', '/bin', '/sbin', '/lib', '/lib64', '/nix/store'];
// Not all of /etc, where services keep their keys.
const SETTINGS = 'alternatives ld.so.cache passwd group hosts localtime ssl/openssl.cnf';
const NETWORK_SETTINGS =
  'resolv.conf nsswitch.conf ssl/certs ssl/cert.pem pki/tls/certs pki/ca-trust ca-certificates';
const INTERPRETER = /^(node|python[\d.]*|ruby|perl|java|go)$/;
const MOST_LINKS = 8;

const inEtc = (names: string): string[] => names.split(' ').map((name) => `/etc/${name}`);
export const NETWORK_FILES = inEtc(NETWORK_SETTINGS);
const isSystem = (path: string): boolean => SYSTEM.some((folder) => isInside(folder, path));
const holdsHome = (folder: string): boolean => isInside(realPath(folder), realPath(homedir()));

/** A `bin` folder and the libraries beside it. Never all its parent, which may be `~/.local`. */
function installation(bin: string): string[] {
  const prefix = dirname(bin);
  if (holdsHome(bin)) return [];
  if (holdsHome(prefix)) return [bin];
  const has = (name: string): boolean => existsSync(join(prefix, name));
  const isManager = basename(bin) === 'shims' && (has('versions') || has('installs'));
  if (isManager || (has('pkg/tool') && has('src/runtime'))) return [prefix];
  if (basename(bin) !== 'bin') return [bin];
  const parts = ['bin', 'lib', 'lib64', 'libexec', 'pyvenv.cfg'].map((name) => join(prefix, name));
  // A venv may have come with a clone, whose links could lead anywhere.
  return parts.filter((part) => isInside(realPath(prefix), realPath(part)));
}

function linkTarget(file: string): string | undefined {
  try {
    return resolve(realPath(dirname(file)), readlinkSync(file));
  } catch {
    return undefined;
  }
}

/** A program's file, and the installation or venv that it belongs to. */
export function filesOfProgram(program: string | undefined, links = MOST_LINKS): string[] {
  if (!program || links === 0 || !findProgram(program)) return [];
  const bin = dirname(program);
  const python = join(bin, 'python');
  const inVenv = existsSync(join(bin, '../pyvenv.cfg'));
  const isInstalled = basename(bin) === 'bin' && (inVenv || INTERPRETER.test(basename(program)));
  return [
    program,
    ...(isInstalled ? installation(bin) : []),
    ...filesOfProgram(linkTarget(program), links - 1),
    ...(inVenv && program !== python ? filesOfProgram(python, links - 1) : []),
  ].filter((path) => !isSystem(path));
}

let known: { path: string; files: string[] } | undefined;

/** What our own `PATH` leads to. A child's `PATH` is its entry's choice, and so grants nothing. */
export function systemFiles(): string[] {
  const path = process.env.PATH ?? '';
  if (known?.path !== path) {
    const folders = path.split(delimiter).filter((each) => isAbsolute(each) && !isSystem(each));
    const interpreters = [process.execPath, findProgram('python3'), findProgram('go')];
    const files = [
      ...SYSTEM,
      ...inEtc(SETTINGS),
      ...folders.flatMap((folder) => installation(resolve(folder))),
      ...interpreters.flatMap((program) => filesOfProgram(program)),
    ];
    known = { path, files: [...new Set(files)] };
  }
  return known.files;
}
