import { dirname, resolve } from 'node:path';
import { findBundles } from '../../bundles/find.js';
import { addToProject, pathInProject } from '../../clients/project/file.js';
import type { ServerEntry } from '../../config/entry.js';
import { EACH_USER, isRemote } from '../../config/entry.js';
import { targetKey } from '../../config/identity.js';
import { headersFromLines } from '../../config/plain-headers.js';
import type { AgentConfig } from '../../config/schema.js';
import {
  assertServerArray,
  requireEntry,
  serverNames,
  validEntries,
} from '../../config/servers.js';
import { assertAllowed } from '../../context/allowed.js';
import { bindingOf } from '../../credentials/binding.js';
import { idForConfig } from '../../credentials/own.js';
import { projectConsent, startConsent } from '../../policy/start-consent.js';
import { requireConsent } from '../../requests/consent.js';
import { PatchbayError } from '../../system/errors.js';
import { isListed } from '../../system/guard.js';
import { compact } from '../../system/json.js';
import { realPath } from '../../system/paths.js';
import { listNames, quote } from '../../system/text.js';
import { confirmAndPatch, reportWrite, type WriteFlags } from '../change.js';
import type { Cli } from '../cli.js';
import { configName, configOf, pairsOf, usageError } from '../cli.js';
import { safe } from '../output.js';
import * as prompts from '../prompts.js';
import { changeSettings } from '../settings.js';
import type { ToolFlags } from '../tool-flags.js';
import { assertOneFilter, chooseTools } from '../tool-flags.js';
import type { Candidate } from './add-candidate.js';
import { findCandidate } from './add-candidate.js';
import { connect, withSecretsMoved } from './add-connect.js';

interface Flags extends WriteFlags, ToolFlags {
  name?: string;
  description?: string;
  transport?: string;
  stdio?: boolean;
  env?: string[];
  expand?: boolean;
  plainHeader?: string[];
  credential?: string;
  login?: boolean;
  personal?: boolean;
  timeoutMs?: number;
}

function toEntry(
  { flags }: Cli<Flags>,
  { name, url, transport, bundle, command, args, env, expand, metadata }: Candidate,
): ServerEntry {
  const variables = flags.env && pairsOf('--env', flags.env);
  if (flags.plainHeader?.some((line) => !line.includes(':'))) {
    throw usageError('--plain-header takes "Name: value".');
  }
  return requireEntry(
    compact({
      name: flags.name ?? name,
      transport: flags.transport ?? transport,
      url,
      bundle,
      command,
      args,
      env: variables ? { ...env, ...variables } : env,
      expand: flags.expand ?? expand,
      headers: flags.plainHeader && headersFromLines(flags.plainHeader),
      credential: flags.credential,
      description: flags.description,
      metadata,
      connectionTimeoutMs: flags.timeoutMs,
    }),
  );
}

export async function add(cli: Cli<Flags>, words: string[]): Promise<void> {
  assertOneFilter(cli.flags);
  const { tools, exclude, verify } = cli.flags;
  if (cli.flags.for && (tools || exclude || verify === false)) {
    throw usageError(
      '--for chooses among the verified tools, so it takes no --tools, --exclude or --no-verify.',
    );
  }
  // Before anyone types a secret for a server that could not be written.
  const config = await configOf(cli);
  assertServerArray(config);
  if (cli.interactive) await prompts.intro(`Add a server to ${configName(cli)}`);
  const candidate = await findCandidate(cli, words);
  const isAsked = cli.interactive && !cli.flags.yes && !cli.flags.name;
  const name = isAsked ? await prompts.text('A name for it', candidate.name) : candidate.name;
  const given = toEntry(cli, { ...candidate, name });
  if (serverNames(config).includes(given.name)) {
    throw new PatchbayError(
      'duplicate_name',
      `There already is a server named ${quote(given.name)}.`,
      {
        hint: 'Give another with --name, or remove that one first.',
      },
    );
  }
  const needed = neededFor(cli, given, candidate);
  const byHand = cli.flags.stdio || needed.bundles.length > 0 || words.join() === candidate.bundle;
  await withSecretsMoved(cli, given, async (entry) => {
    noteTwins(cli, config, entry);
    if (!byHand) await consentToFound(cli, entry);
    if (await verifyAndWrite(cli, entry, candidate)) await saveNeeded(cli, needed);
  });
}

/** A second entry may be meant, as for another account, so it is not refused. */
function noteTwins(cli: Cli, config: AgentConfig, entry: ServerEntry): void {
  const address = (each: ServerEntry): string =>
    isRemote(each) ? each.url.replace(/\/$/, '') : targetKey(each);
  const twins = validEntries(config).filter((other) => address(other) === address(entry));
  if (twins.length === 0) return;
  const known = `${configName(cli)} already has this server, as ${listNames(twins.map(({ name }) => name))}.`;
  cli.note(safe(`note: ${known} This adds it again. To change it, use \`patchbay update\`.`));
}

/** What a search finds in a project may be a clone's command or bundle, which nobody here wrote. */
async function consentToFound(
  { context, interactive, flags }: Cli<Flags>,
  entry: ServerEntry,
): Promise<void> {
  await assertAllowed(context, entry);
  const consent = await projectConsent(context, entry);
  if (consent) return requireConsent(context, [consent]);
  // The wizard's list gave a title, and not the command that is about to run.
  if (interactive && entry.transport === 'stdio' && flags.verify !== false) {
    await requireConsent(context, [await startConsent(context, entry)]);
  }
}

async function credentialToWrite(cli: Cli<Flags>, entry: ServerEntry): Promise<string | undefined> {
  if (cli.flags.personal) return EACH_USER;
  return entry.credential && idForConfig(cli.context, entry.credential, bindingOf(entry));
}

/** Says whether the config changed. */
async function verifyAndWrite(
  cli: Cli<Flags>,
  given: ServerEntry,
  candidate: Candidate,
): Promise<boolean> {
  const { entry, verified } =
    cli.flags.verify === false
      ? { entry: given, verified: undefined }
      : await connect(cli, given, candidate);
  const moved = verified?.warnings.some(({ code }) => code === 'url_changed');
  const working = {
    ...entry,
    ...(verified && { transport: verified.transport }),
    ...(moved && { url: verified?.url }),
  } as ServerEntry;
  const value = compact({
    ...working,
    credential: await credentialToWrite(cli, working),
    ...(await chooseTools(cli, working, verified)),
  });
  const result = await confirmAndPatch(cli, [{ op: 'add', path: '/mcpServers/-', value }]);
  return reportWrite(cli, result, `Added ${quote(entry.name)} to ${configName(cli)}.`);
}

/** The flags without which later commands could not use an entry. */
type Needed = Record<'bundles' | 'catalogs' | 'allowHosts', string[]>;

/** Throws in a project for a path that it cannot hold, so call it before anything starts. */
function neededFor(cli: Cli, entry: ServerEntry, { source }: Candidate): Needed {
  const { bundles = [], catalog = [], allowHost = [] } = cli.flags;
  const holdsIt = (folder: string): boolean =>
    entry.transport === 'bundle' && findBundles(folder).some(({ name }) => name === entry.bundle);
  const listsIt = (file: string): boolean =>
    Boolean(source?.startsWith('catalog:') && file.endsWith(source.slice('catalog:'.length)));
  const needed = {
    bundles: bundles.filter(holdsIt).map((folder) => resolve(folder)),
    catalogs: catalog.map((file) => resolve(file)).filter(listsIt),
    allowHosts: allowHost.filter((host) => isRemote(entry) && isListed(new URL(entry.url), [host])),
  };
  if (cli.project) {
    for (const path of [...needed.bundles, ...needed.catalogs]) {
      pathInProject(cli.project.root, path);
    }
  }
  return needed;
}

async function saveInSettings(cli: Cli, key: keyof Needed, values: string[]): Promise<void> {
  const folder = dirname(realPath(cli.flags.config));
  await changeSettings(cli.core.home, (saved) => {
    const next = { ...saved, [key]: [...new Set([...(saved[key] ?? []), ...values])] };
    if (key !== 'bundles') return next;
    // Another folder's agents may have a bundle of the same name.
    const own = [...new Set([...values, ...(saved.bundlesFor?.[folder] ?? [])])];
    return { ...next, bundlesFor: { ...saved.bundlesFor, [folder]: own } };
  });
  if (!cli.flags.json) cli.note(`Saved in the settings: ${key} ${values.join(', ')}`);
}

async function saveNeeded(cli: Cli, needed: Needed): Promise<void> {
  const { project } = cli;
  for (const [key, values] of Object.entries(needed) as [keyof Needed, string[]][]) {
    if (values.length === 0) continue;
    // What may be reached is for each home to say, and never for a clone.
    if (!project || key === 'allowHosts') {
      await saveInSettings(cli, key, values);
      continue;
    }
    await addToProject(project.file, { [key]: values });
    const paths = values.map((path) => pathInProject(project.root, path));
    if (!cli.flags.json) cli.note(`Saved in patchbay.json: ${key} ${paths.join(', ')}`);
  }
}
