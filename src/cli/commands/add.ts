import { assertAllowed } from '../../config/allowed.js';
import type { ServerEntry } from '../../config/entry.js';
import { assertServerArray, requireEntry, serverNames } from '../../config/servers.js';
import { projectConsent } from '../../policy/start-consent.js';
import { requireConsent } from '../../requests/consent.js';
import { PatchbayError } from '../../system/errors.js';
import { compact } from '../../system/json.js';
import { quote } from '../../system/text.js';
import type { Verified } from '../../verify/result.js';
import { editing } from '../../write/editor.js';
import { configName, confirmAndWrite, reportWrite, type WriteFlags } from '../change.js';
import { type Cli, usageError } from '../session.js';
import { type Candidate, findCandidate } from './add-candidate.js';
import { connect } from './add-connect.js';
import { neededFor, saveNeeded } from './add-save.js';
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
  const needed = neededFor(cli, given, candidate);
  const byHand = cli.flags.stdio || needed.bundles.length > 0 || words.join() === candidate.bundle;
  await withSecretsMoved(cli, given, async (entry) => {
    if (!byHand) await agreeToFound(cli, entry);
    if (await verifyAndWrite(cli, entry, candidate)) await saveNeeded(cli, needed);
  });
}

/** What a search finds in a project may be a clone's command or bundle, which nobody here wrote. */
async function agreeToFound({ context }: Cli, entry: ServerEntry): Promise<void> {
  await assertAllowed(context, entry);
  const consent = await projectConsent(context, entry);
  if (consent) await requireConsent(context, [consent]);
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
  const value = compact({
    ...entry,
    ...(verified && { transport: verified.transport }),
    ...(moved && { url: verified?.url }),
    ...(await restrictionsFor(cli, verified)),
  });
  const result = await confirmAndWrite(cli, (options) =>
    editing(cli.context).patch([{ op: 'add', path: '/mcpServers/-', value }], options),
  );
  return reportWrite(cli, result, `Added ${quote(entry.name)} to ${configName(cli)}.`);
}
