// The files that an entry runs: those of its bundle, or the scripts that its command names.

import { hash } from 'node:crypto';
import { existsSync, readFileSync, statSync } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { basename, dirname, isAbsolute, relative, resolve, sep } from 'node:path';
import type { ServerEntry, StdioEntry } from '../config/entry.js';
import type { CodePin } from '../config/launcher.js';
import { launchOf } from '../config/launcher.js';
import { inFolder } from '../config/workspace.js';
import type { App } from '../context/context.js';
import { ignore } from '../system/async.js';

const SCRIPT = /\.([cm]?[jt]sx?|pyz?|(ba|z)?sh|rb|php|pl|lua|ps1|jar|go)$/i;
/** Their own package manager fills these, in another way on each machine. */
const INSTALLED = new Set(['node_modules', '.venv', 'venv']);
/** A larger file in the place of a command is a compiled program. */
const LARGEST_SCRIPT_BYTES = 1024 * 1024;

export function folderOf({ projectRoot }: App, entry: StdioEntry): string {
  return resolve(projectRoot ?? '.', inFolder(entry).cwd ?? '.');
}

function isScript(path: string): boolean {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats?.isFile()) return false;
  return (
    SCRIPT.test(path) ||
    (stats.size < LARGEST_SCRIPT_BYTES && readFileSync(path, 'latin1').startsWith('#!'))
  );
}

function scriptsOf(app: App, entry: StdioEntry): [name: string, path: string][] {
  const { command, args = [] } = inFolder(entry, app.projectRoot);
  const values = args.map((word) => word.replace(/^--?[\w-]+=/, ''));
  const inner = args.findIndex((word) => /^--directory(=|$)/.test(word));
  const below = inner < 0 ? '.' : (values[inner + Number(args[inner] === '--directory')] ?? '.');
  const isLauncher = launchOf(entry) || !/[\\/]/.test(command);
  const scripts = new Map<string, string>();
  for (const word of isLauncher ? values : [command, ...values]) {
    const path = resolve(folderOf(app, entry), word === command ? '.' : below, word);
    try {
      if (!isScript(path)) continue;
    } catch {
      continue; // It is no path, as the code after `node -e` is not.
    }
    const name = isAbsolute(word) ? basename(word) : word.replace(/^\.\//, '');
    scripts.set(scripts.has(name) ? `${name} (${scripts.size + 1})` : name, path);
  }
  return [...scripts];
}

/** Their paths, by the names that a lock has for them. */
export async function filesOf(
  app: App,
  entry: ServerEntry,
): Promise<[name: string, path: string][]> {
  if (entry.transport === 'stdio') return scriptsOf(app, entry);
  if (entry.transport !== 'bundle') return [];
  const { location, paths } = await app.bundles.get(entry.bundle);
  if (!location) return [];
  const base = statSync(location.path).isDirectory() ? location.path : dirname(location.path);
  const { walk } = await import('../bundles/digest.js');
  return [...walk([location.path, ...paths], INSTALLED)]
    .filter(({ isFile }) => isFile)
    .map(({ path }) => [relative(base, path).replaceAll(sep, '/'), path]);
}

/** Git may check a text out with either kind of line end. */
function contentOf(path: string): Buffer {
  const bytes = readFileSync(path);
  return bytes.includes(0)
    ? bytes
    : Buffer.from(bytes.toString('latin1').replaceAll('\r\n', '\n'), 'latin1');
}

const copyOf = ({ sandboxHost }: App, digest: string): string =>
  resolve(sandboxHost.home, 'cache/pinned-files', basename(digest));

/** With `keep`, a copy of each text is kept, so that a later change can be shown. */
export async function hashFiles(
  app: App,
  entry: ServerEntry,
  keep = false,
): Promise<CodePin['files']> {
  const hashes: [string, string][] = [];
  for (const [name, path] of await filesOf(app, entry)) {
    const content = contentOf(path);
    const digest = hash('sha256', content);
    hashes.push([name, digest]);
    const copy = copyOf(app, digest);
    if (!keep || content.length > LARGEST_SCRIPT_BYTES || content.includes(0) || existsSync(copy))
      continue;
    // A home that cannot be written costs only the diff.
    await mkdir(dirname(copy), { recursive: true, mode: 0o700 })
      .then(() => writeFile(copy, content, { mode: 0o600 }))
      .catch(ignore);
  }
  return hashes.length > 0 ? Object.fromEntries(hashes) : undefined;
}

/** The text that had this hash, if this home has seen it. */
export function textWith(app: App, digest: string | undefined): string | undefined {
  const copy = digest && /^\w+$/.test(digest) && copyOf(app, digest);
  return copy && existsSync(copy) ? readFileSync(copy, 'utf8') : undefined;
}
