// What the package managers are run with.

import { mkdir, mkdtemp, rm } from 'node:fs/promises';
import { dirname, isAbsolute, join } from 'node:path';
import type { StdioEntry } from '../config/entry.js';
import type { CodePin } from '../config/launcher.js';
import type { Environment } from '../system/environment.js';
import { inheritedEnvironment } from '../system/environment.js';
import { messageOf, PatchbayError } from '../system/errors.js';
import { findProgram } from '../system/find-program.js';
import { fingerprint } from '../system/json.js';
import type { Sandbox } from '../system/sandbox/grants.js';
import { quote } from '../system/text.js';

export interface Installer {
  entry: StdioEntry;
  /** Where the server will run. */
  cwd: string;
  cache: string;
  /** The variables that the entry and its credential set. Only an installer's own are passed on. */
  variables: Environment;
  sandbox?: Sandbox;
}

/** A way to run what was pinned, in place of the entry's launcher. */
export interface Start {
  command: string;
  /** Takes the entry's arguments, with their variables filled in. */
  args(given: readonly string[]): string[];
  /** What was installed, and the folder in it that has the programs. */
  folder?: string;
  bin?: string;
}

export interface Manager<Kind> {
  /** Runs none of the code. `undefined` if it cannot be pinned on this machine. */
  resolve(
    launch: Kind,
    installer: Installer,
    anew: boolean,
  ): Promise<Omit<CodePin, 'for'> | undefined>;
  install(launch: Kind, installer: Installer, pin: CodePin): Promise<Start>;
}

/** Those of this machine, and over them the entry's, whose names match. */
export function settingsOf({ variables }: Installer, pattern: RegExp): Environment {
  const all = Object.entries({ ...inheritedEnvironment(), ...variables });
  return Object.fromEntries(
    all.filter(
      ([name]) =>
        pattern.test(name) || /^(PATH|\w+_proxy|NODE_EXTRA_CA_CERTS|SSL_CERT_\w+)$/i.test(name),
    ),
  );
}

/** The one beside the entry's launcher, as with nvm, or else the one on PATH. */
export function programFor({ entry: { command } }: Installer, name: string): string | undefined {
  return (isAbsolute(command) && findProgram(join(dirname(command), name))) || findProgram(name);
}

export async function inScratch<T>(
  { cache }: Installer,
  work: (folder: string) => Promise<T>,
): Promise<T> {
  await mkdir(cache, { recursive: true, mode: 0o700 });
  const folder = await mkdtemp(join(cache, 'resolve.tmp-'));
  return work(folder).finally(() => rm(folder, { recursive: true, force: true }));
}

/** What an installer in a sandbox has built must not run outside one. */
export function folderFor({ cache, sandbox }: Installer, contents: unknown): string {
  const machine = [process.platform, process.arch, process.versions.modules, Boolean(sandbox)];
  return join(cache, `package-${fingerprint([contents, machine]).slice(0, 24)}`);
}

/** A package manager that is handed other bytes than were pinned says so in its own words. */
export function asMismatch(error: unknown): never {
  if (!/EINTEGRITY|hash mismatch/i.test(messageOf(error))) throw error;
  const message =
    'The registry serves other bytes than were pinned, so the integrity check failed and nothing was started.';
  throw new PatchbayError('code_changed', message, { hint: 'Tell whoever runs the registry.' });
}

export function noProgram(spec: string): PatchbayError {
  return new PatchbayError('spawn_failed', `The package ${quote(spec)} has no program to run.`, {
    hint: "Check the package's name, or name the program after --package or --from.",
  });
}
