import { resolve } from 'node:path';
import { findBundles } from '../../bundles/find.js';
import type { ServerEntry } from '../../config/entry.js';
import { isRemote } from '../../config/entry.js';
import { assertServerArray, requireEntry, serverNames } from '../../config/servers.js';
import { PatchbayError } from '../../system/errors.js';
import { isListed } from '../../system/guard.js';
import { compact } from '../../system/json.js';
import { quote } from '../../system/text.js';
import type { Verified } from '../../verify/result.js';
import { editing } from '../../write/editor.js';
import { configName, confirmAndWrite, reportWrite, type WriteFlags } from '../change.js';
import { type Cli, usageError } from '../session.js';
import { changeSettings } from '../settings.js';
import { type Candidate, findCandidate } from './add-candidate.js';
import { connect } from './add-connect.js';
import { withSecretsMoved } from './add-secrets.js';

interface Flags extends WriteFlags {
  name?: string;
  description?: string;
  transport?: string;
  stdio?: boolean;
  env?: string[];
  credential?: string;
  login?: boolean;
  tools?: string[];
  exclude?: string[];
  approval?: string[];
  timeoutMs?: number;
}

type Restrictions = Pick<ServerEntry, 'toolFilter' | 'approval'>;

function toEntry(
  { flags }: Cli<Flags>,
  { name, url, transport, bundle, command, args, env, metadata }: Candidate,
): ServerEntry {
  const variables = flags.env?.map((text) => /^([^=]+)=(.*)$/s.exec(text)?.slice(1));
  if (variables?.includes(undefined)) throw usageError('--env takes NAME=value.');
  return requireEntry(
    compact({
      name: flags.name ?? name,
      transport: flags.transport ?? transport,
      url,
      bundle,
      command,
      args,
      env: variables ? { ...env, ...Object.fromEntries(variables as string[][]) } : env,
      credential: flags.credential,
      description: flags.description,
      metadata,
      connectionTimeoutMs: flags.timeoutMs,
    }),
  );
}

/** From the flags, else from the person, else as verification suggests. */
async function restrictionsFor(
  cli: Cli<Flags>,
  verified: Verified | undefined,
): Promise<Restrictions> {
  const { exclude, yes } = cli.flags;
  const offered = verified?.tools ?? [];
  const prompts =
    cli.interactive && !yes && offered.length > 0 ? await import('../prompts.js') : undefined;
  const choices = offered.map(({ name, description }) => ({ value: name, hint: description }));
  const all = verified?.suggested.toolFilter.tools;
  let allowed: string[] | undefined;
  if (!exclude) {
    allowed = cli.flags.tools;
    allowed ??= await prompts?.tick('Which tools may the agent use?', choices, all);
    allowed ??= all;
  }
  const visible = choices.filter(
    ({ value }) => allowed?.includes(value) ?? !exclude?.includes(value),
  );
  const risky = visible
    .map(({ value }) => value)
    .filter((name) => verified?.suggested.approval?.tools.includes(name));
  const asked =
    visible.length > 0 && !cli.flags.approval
      ? await prompts?.tick('Which need approval on each call?', visible, risky)
      : undefined;
  const guarded = cli.flags.approval ?? asked ?? risky;
  return { toolFilter: filterOf(allowed, exclude), approval: approvalOf(cli.flags, guarded) };
}

function filterOf(
  allowed: string[] | undefined,
  excluded: string[] | undefined,
): Restrictions['toolFilter'] {
  if (excluded) return { mode: 'exclude', tools: excluded };
  return allowed && { mode: 'allow', tools: allowed };
}

/** `--approval` takes tool names, or the single word `all` or `none`. */
function approvalOf({ approval }: Flags, guarded: string[]): Restrictions['approval'] {
  const word = approval?.join();
  if (word === 'all') return { mode: 'global' };
  if (word === 'none' || guarded.length === 0) return undefined;
  return { mode: 'selected', tools: guarded };
}

/** Saves the flags without which later commands could not use this entry. */
async function saveWhatWasNeeded(
  cli: Cli,
  entry: ServerEntry,
  { source }: Candidate,
): Promise<void> {
  const { bundles = [], catalog = [], allowHost = [] } = cli.flags;
  const holdsIt = (folder: string): boolean =>
    entry.transport === 'bundle' && findBundles(folder).some(({ name }) => name === entry.bundle);
  const needed = Object.entries({
    bundles: bundles.filter(holdsIt).map((folder) => resolve(folder)),
    catalogs: catalog
      .map((file) => resolve(file))
      .filter(
        (file) => source?.startsWith('catalog:') && file.endsWith(source.slice('catalog:'.length)),
      ),
    allowHosts: allowHost.filter((host) => isRemote(entry) && isListed(new URL(entry.url), [host])),
  }) as ['bundles' | 'catalogs' | 'allowHosts', string[]][];
  for (const [key, values] of needed.filter(([, each]) => each.length > 0)) {
    await changeSettings(cli.core.home, (saved) => ({
      ...saved,
      [key]: [...new Set([...(saved[key] ?? []), ...values])],
    }));
    if (!cli.flags.json) cli.note(`Saved in the settings: ${key} ${values.join(', ')}`);
  }
}

export async function add(cli: Cli<Flags>, words: string[]): Promise<void> {
  if (cli.flags.tools && cli.flags.exclude) {
    throw usageError('Give --tools or --exclude, not both.');
  }
  // Before anyone types a secret for a server that could not be written.
  const config = (await cli.context.config.read()) ?? {};
  assertServerArray(config);
  if (cli.interactive) (await import('../prompts.js')).intro(`Add a server to ${configName(cli)}`);
  const candidate = await findCandidate(cli, words);
  const given = toEntry(cli, candidate);
  if (serverNames(config).includes(given.name)) {
    throw new PatchbayError(
      'duplicate_name',
      `There already is a server named ${quote(given.name)}.`,
      {
        hint: 'Give another with --name, or remove that one first.',
      },
    );
  }
  await withSecretsMoved(cli, given, (entry) => verifyAndWrite(cli, entry, candidate));
}

async function verifyAndWrite(
  cli: Cli<Flags>,
  given: ServerEntry,
  candidate: Candidate,
): Promise<void> {
  const { entry, verified } =
    cli.flags.verify === false
      ? { entry: given, verified: undefined }
      : await connect(cli, given, candidate);
  const moved = verified?.warnings.some(({ code }) => code === 'url_changed');
  const value = compact({
    ...entry,
    ...(verified && { transport: verified.transport }),
    ...(moved && { url: verified?.url }),
    ...(await restrictionsFor(cli, verified)),
  });
  const result = await confirmAndWrite(cli, (options) =>
    editing(cli.context).patch([{ op: 'add', path: '/mcpServers/-', value }], options),
  );
  if (reportWrite(cli, result, `Added ${quote(entry.name)} to ${configName(cli)}.`)) {
    await saveWhatWasNeeded(cli, entry, candidate);
  }
}
