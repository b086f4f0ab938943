import { EACH_USER, isRemote, type ServerEntry } from '../../config/entry.js';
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
import { compact } from '../../system/json.js';
import { listNames, quote } from '../../system/text.js';
import { editing } from '../../write/editor.js';
import { configName, confirmAndWrite, reportWrite, type WriteFlags } from '../change.js';
import type { Cli } from '../cli.js';
import { safe } from '../output.js';
import { pairsOf, usageError } from '../usage.js';
import { type Candidate, findCandidate } from './add-candidate.js';
import { connect } from './add-connect.js';
import { neededFor, saveNeeded } from './add-save.js';
import { withSecretsMoved } from './add-secrets.js';
import type { ToolFlags } from './add-tools.js';
import { assertOneFilter, chooseTools } from './add-tools.js';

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
  const config = (await cli.context.config.read()) ?? {};
  assertServerArray(config);
  if (cli.interactive) (await import('../prompts.js')).intro(`Add a server to ${configName(cli)}`);
  const candidate = await findCandidate(cli, words);
  const isAsked = cli.interactive && !cli.flags.yes && !cli.flags.name;
  const name = isAsked
    ? await (await import('../prompts.js')).text('A name for it', candidate.name)
    : candidate.name;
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
    if (!byHand) await agreeToFound(cli, entry);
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
async function agreeToFound(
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
  const result = await confirmAndWrite(cli, (options) =>
    editing(cli.context).patch([{ op: 'add', path: '/mcpServers/-', value }], options),
  );
  return reportWrite(cli, result, `Added ${quote(entry.name)} to ${configName(cli)}.`);
}
