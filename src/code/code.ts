// Which code an entry starts: as it is pinned, or else as it resolves today.

import { join } from 'node:path';
import type { ServerEntry, StdioEntry } from '../config/entry.js';
import { isRemote } from '../config/entry.js';
import type { CodePin, Launch } from '../config/launcher.js';
import { launchOf } from '../config/launcher.js';
import type { App, Context } from '../context/context.js';
import type { Environment } from '../system/environment.js';
import { pickEnvironment, replaceReferences } from '../system/environment.js';
import { PatchbayError } from '../system/errors.js';
import { compact, fingerprint, mapValues, own } from '../system/json.js';
import { toSandbox } from '../system/sandbox/grants.js';
import { listNames, quote } from '../system/text.js';
import { filesOf, folderOf, hashFiles } from './files.js';
import type { Installer, Manager, Start } from './installer.js';

type Fetched = Exclude<Launch, { kind: 'unpinnable' }>;
/** The variables of the entry's credential. */
type Secrets = Environment;

function fetchedBy(entry: ServerEntry): Fetched | undefined {
  const launch = launchOf(entry);
  return launch?.kind === 'unpinnable' ? undefined : launch;
}

/** The `for` of the pin that holds for this entry. Its other arguments and its variables may change. */
export async function codeKey(app: App, entry: ServerEntry): Promise<string | undefined> {
  if (isRemote(entry)) return undefined;
  const launch = fetchedBy(entry);
  const named =
    entry.transport === 'bundle'
      ? [entry.bundle]
      : ((launch?.kind === 'image' ? [launch.image] : launch && [launch.kind, ...launch.specs]) ??
        (await filesOf(app, entry)).map(([name]) => name));
  // Two scripts of one name are told apart by their folder.
  const folder =
    entry.transport === 'stdio' && !launch
      ? [
          entry.cwd,
          entry.args?.filter(
            (word) => /[\\/]/.test(word) && named.includes(word.replace(/.*[\\/]/, '')),
          ),
        ]
      : [];
  return named.length > 0 ? fingerprint([entry.transport, named, folder]).slice(0, 12) : undefined;
}

export const fetchesCode = (pin: CodePin | undefined): boolean =>
  Boolean(pin?.versions ?? pin?.digest);

/** As an agent that is not locked keeps it. */
export function withoutFiles(pin: CodePin | undefined): CodePin | undefined {
  return pin && fetchesCode(pin) ? compact({ ...pin, files: undefined }) : undefined;
}

async function managerOf({ kind }: Fetched): Promise<Manager<Fetched>> {
  if (kind === 'image') return (await import('./image.js')).imageManager;
  return kind === 'npm'
    ? (await import('./npm.js')).npmManager
    : (await import('./python.js')).pythonManager;
}

async function installerFor(
  context: Context,
  entry: StdioEntry,
  secrets: Secrets,
): Promise<Installer> {
  const fill = (text: string): string =>
    replaceReferences(
      text,
      (_, name, fallback = '') => secrets[name] ?? pickEnvironment([name])[name] ?? fallback,
    );
  const sandbox = toSandbox(context.sandboxHost, (await context.policy()).grantsFor(entry));
  return {
    entry,
    cwd: folderOf(context, entry),
    cache: join(context.sandboxHost.home, 'cache'),
    variables: { ...mapValues(entry.env ?? {}, fill), ...secrets },
    sandbox,
  };
}

/** Whether the entry fetches code that a pin could hold. */
export async function wantsPin(app: App, entry: ServerEntry): Promise<boolean> {
  const launch = fetchedBy(entry);
  if (launch?.kind !== 'npm' || entry.transport !== 'stdio') return launch !== undefined;
  return !(await import('./npm.js')).isInstalledLocally(launch, folderOf(app, entry));
}

/** The entry's code with its files as they are now. What `held` has of packages stays, unless `anew`. */
export async function presentCode(
  context: Context,
  entry: ServerEntry,
  { held, anew = false, secrets = {} }: { held?: CodePin; anew?: boolean; secrets?: Secrets },
): Promise<CodePin | undefined> {
  const key = await codeKey(context, entry);
  if (!key) return undefined;
  const launch = fetchedBy(entry);
  let fetched: Omit<CodePin, 'for'> | undefined = withoutFiles(held);
  if (launch && entry.transport === 'stdio' && (fetched ? anew : await wantsPin(context, entry))) {
    const installer = await installerFor(context, entry, secrets);
    fetched = (await (await managerOf(launch)).resolve(launch, installer, anew)) ?? fetched;
  }
  const files = await hashFiles(context, entry);
  return fetched || files ? compact({ for: key, ...fetched, files }) : undefined;
}

/** Installs what is pinned, if that is not done yet. Once it is, this contacts nobody. */
export async function startOf(
  context: Context,
  entry: ServerEntry,
  pin: CodePin | undefined,
  secrets: Secrets,
): Promise<Start | undefined> {
  const launch = fetchedBy(entry);
  if (!launch || !pin || !fetchesCode(pin) || entry.transport !== 'stdio') return undefined;
  return (await managerOf(launch)).install(
    launch,
    await installerFor(context, entry, secrets),
    pin,
  );
}

export function codeChanged(entry: ServerEntry, what: string): PatchbayError {
  const message = `${quote(entry.name)} would run other code than a person agreed to, so it was not started: ${what}.`;
  return new PatchbayError('code_changed', message, {
    next: { do: 'lockAgain', why: 'Look at the change.' },
  });
}

export function changedFiles(was: CodePin['files'] = {}, is: CodePin['files'] = {}): string[] {
  return Object.keys({ ...was, ...is }).filter((name) => own(was, name) !== own(is, name));
}

/** Throws if a locked agent's files are not the pinned ones. */
export async function assertPinnedFiles(
  app: App,
  entry: ServerEntry,
  pin: CodePin | undefined,
): Promise<void> {
  const changed = pin?.files ? changedFiles(pin.files, await hashFiles(app, entry, true)) : [];
  if (changed.length > 0) throw codeChanged(entry, `${listNames(changed)} changed`);
}

/** What a session is to start. It throws for code that differs from what was agreed to. */
export async function codeToStart(
  context: Context,
  entry: ServerEntry,
  { verifying, secrets }: { verifying?: boolean; secrets: Secrets },
): Promise<{ code?: CodePin; start?: Start; isNew?: boolean }> {
  if (isRemote(entry)) return {};
  const { pin, locked, isStale } = await context.codePins.find(context, entry);
  if (isStale && !verifying) throw codeChanged(entry, 'its entry names other code than its pin');
  await assertPinnedFiles(context, entry, pin);
  // A lock of 0.2.0 has no code, and only a person adds it. A sandbox has no network for a launcher.
  const runsAsTyped = locked && !pin && !verifying && !(await context.policy()).grantsFor(entry);
  if (runsAsTyped) return {};
  const code = await presentCode(context, entry, { held: pin, secrets });
  const isNew = !locked && !verifying && !fetchesCode(pin) && fetchesCode(code);
  return { code, start: await startOf(context, entry, code, secrets), isNew };
}
