// What a person agrees to before a command or a bundle runs on this computer.

import { relative } from 'node:path';
import { hashFiles } from '../code/files.js';
import type { ServerEntry, StdioEntry } from '../config/entry.js';
import { targetKey } from '../config/identity.js';
import type { App, Caller, Context } from '../context/context.js';
import type { ConsentItem } from '../context/questions.js';
import type { Consent } from '../requests/consent.js';
import { hasConsent, lacksConsent } from '../requests/consent.js';
import { invalidInput, PatchbayError } from '../system/errors.js';
import { secretsIn } from '../system/mask.js';
import { isInside, realPath } from '../system/paths.js';
import { MASK, redact } from '../system/redact.js';
import type { Grants } from '../system/sandbox/grants.js';
import { looksSecret } from '../system/secret-shapes.js';
import { quote, shellWords } from '../system/text.js';
import { codeConsent, movedSinceAgreed } from './code-consent.js';

export function showCommand({ command, args = [], env = {}, cwd, expand }: StdioEntry): string {
  const variables = Object.entries(env).map(
    ([name, value]) => `${shellWords([name])}=${shellWords([value])} `,
  );
  // A line break inside a word could pass for the end of the command.
  const folder = cwd ? `cd ${shellWords([cwd])} && ` : '';
  const line = folder + variables.join('') + shellWords([command, ...args]);
  const note = expand ? '\n  (with the variables in its arguments filled in)' : '';
  return `  ${line.replaceAll('\n', '\\n').replaceAll('\r', '\\r')}${note}`;
}

function showGrants(grants: Grants | undefined): string {
  if (!grants) return 'not in a sandbox';
  const may = (verb: string, paths: readonly string[]): string[] =>
    paths.length > 0 ? [`${verb} ${paths.map((path) => JSON.stringify(path)).join(', ')}`] : [];
  const network = grants.network ? 'with the network' : 'without the network';
  const files = [...may('reading', grants.read), ...may('writing', grants.write)];
  return [`in a sandbox, ${network}`, ...files].join('; ');
}

/** Who agreed to a sandboxed command has not agreed to it with other grants, or with no sandbox. */
function underGrants(consent: Consent, grants: Grants | undefined): Consent {
  return {
    ...consent,
    subject: grants ? [consent.subject, grants] : consent.subject,
    message: `${consent.message}\n  (${showGrants(grants)})`,
  };
}

export async function startConsent(context: Caller, entry: StdioEntry): Promise<Consent> {
  return underGrants(commandConsent(entry), (await context.policy()).grantsFor(entry));
}

function commandConsent(entry: StdioEntry): Consent {
  const question = `Run this command on this computer, as the server ${quote(entry.name)}?`;
  return {
    action: 'start',
    subject: targetKey(entry),
    summary: `run the command of ${quote(entry.name)} on this computer`,
    message: `${question}\n${showCommand(entry)}`,
    entry,
  };
}

async function bundleConsent(app: App, root: string, name: string): Promise<Consent | undefined> {
  const { location, paths } = await app.bundles.get(name);
  if (!location) return undefined;
  const staysInside = isInside(root, realPath(location.path));
  // Only the operator's own --bundles can name a folder elsewhere.
  if (!staysInside && !isInside(root, location.path)) return undefined;
  if (!staysInside) {
    const message = `The bundle ${quote(name)} is a link that leads out of the project.`;
    throw new PatchbayError('invalid_project', message, { hint: 'Copy it into the project.' });
  }
  const { digestOf } = await import('../bundles/digest.js');
  const scripts = `the scripts of the bundle ${quote(name)} on this computer`;
  const question = `Run ${scripts}, as they are now?`;
  return {
    action: 'start',
    subject: [name, digestOf(root, [location.path, ...paths])],
    summary: `run ${scripts}`,
    message: `${question}\n  ${shellWords([relative(root, location.path)])}`,
  };
}

/**
 * A clone is anyone's work, so standing in a project's config is no consent. Gives the one that
 * this command or bundle still needs. It lasts until the command or the bundle's files change.
 */
export async function projectConsent(
  context: Caller,
  entry: ServerEntry,
): Promise<Consent | undefined> {
  const root = context.projectRoot;
  if (!root) return undefined;
  let start: Consent | undefined;
  if (entry.transport === 'stdio') start = commandConsent(entry);
  if (entry.transport === 'bundle') start = await bundleConsent(context, root, entry.bundle);
  if (!start) return undefined;
  start = underGrants(start, (await context.policy()).grantsFor(entry));
  const consent: Consent = {
    ...start,
    subject: [root, start.subject],
    message: `${start.message}\n  (of the project at ${root})`,
    lasting: true,
  };
  if (await hasConsent(context, consent)) return undefined;
  // A tenant answers its own requests, so it must not be given this one.
  if (!context.trust.usesHost) throw lacksConsent(consent);
  if (entry.transport !== 'bundle') return consent;
  const present = { for: '', files: await hashFiles(context, entry, true) };
  return {
    ...consent,
    message: consent.message + (await movedSinceAgreed(context, entry.name, present)),
  };
}

function assertMayStart({ trust }: Caller, entry: ServerEntry): void {
  if (entry.transport !== 'stdio' || trust.usesHost) return;
  const details = { hint: 'Use a remote server or a bundle.', path: '/transport' };
  throw new PatchbayError('blocked', 'A tenant cannot use stdio servers.', details);
}

/** What a model needs consent for before a command starts. `configured` entries have had it. */
async function commandConsents(
  context: Caller,
  entry: ServerEntry,
  configured: readonly ServerEntry[],
): Promise<Consent[]> {
  assertMayStart(context, entry);
  if (entry.transport !== 'stdio') return [];
  const blank = entry.args?.find((argument) => /^(-[\w-]+=)?<[\w .-]+>$/.test(argument));
  if (blank) {
    throw invalidInput(`The argument ${quote(blank)} is a placeholder.`, { do: 'fillIn' });
  }
  if (!context.trust.model) return [];
  const known = configured.some(
    (other) => other.transport === 'stdio' && targetKey(other) === targetKey(entry),
  );
  return known ? [] : [await startConsent(context, entry)];
}

/** What is needed before a command or a bundle starts. A project's consent covers a model's too. */
export async function startConsents(
  context: Context,
  entry: ServerEntry,
  configured: readonly ServerEntry[],
): Promise<Consent[]> {
  const forModel = await commandConsents(context, entry, configured);
  const forProject = await projectConsent(context, entry);
  const forCode = await codeConsent(context, entry);
  return [...(forProject ? [forProject] : forModel), ...(forCode ? [forCode] : [])];
}

const SHELL_WORD = String.raw`(?:[\w./:-]+|(?:'[^']*'|\\')+)`;
const VARIABLES = new RegExp(
  `^(  (?:cd ${SHELL_WORD} && )?)((?:${SHELL_WORD}=${SHELL_WORD} )+)`,
  'gm',
);
const VARIABLE = new RegExp(`(${SHELL_WORD})=(${SHELL_WORD}) `, 'g');
/** These say which code runs, so nobody could consent without seeing them. */
const STEERS =
  /^(ld|dyld|git|npm|pip|uv|node|python|perl|ruby|java|bash)|path|opt(ion)?s|env$|command|cmd|registry|index|proxy|config/i;
const KEY_LIKE = /^[\w+/=.~%:-]+$/;

/**
 * A consent's text for a page that needs no sign-in: without its commands' variables and keys. Only
 * a plain word is masked in the arguments, since a mask could hide code, as in `API_KEY=$(...)`.
 */
export function withoutValues({ message, entry }: ConsentItem): string {
  function hide(_whole: string, name: string, value: string): string {
    const isShown = /^'\$\{\w+\}'$/.test(value) || (STEERS.test(name) && !looksSecret(name));
    return `${name}=${isShown ? value : MASK} `;
  }
  const text = message.replace(
    VARIABLES,
    (_whole, lead, all) => lead + all.replace(VARIABLE, hide),
  );
  const keys = secretsIn({ args: text.split(/[\s']+/) });
  return redact(
    text,
    [...keys, ...secretsIn({ ...entry, env: undefined })].filter(
      (key) => KEY_LIKE.test(key) && key !== MASK,
    ),
  );
}
