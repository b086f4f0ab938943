import type { ServerEntry } from '../../config/entry.js';
import { isRemote } from '../../config/entry.js';
import { isConfigFile } from '../../config/file.js';
import { placesOf } from '../../config/identity.js';
import { parseEntry } from '../../config/schema.js';
import { assertServerArray, configHash, nameOf, serversOf } from '../../config/servers.js';
import type { ConfigStore } from '../../config/store.js';
import type { Context } from '../../context/context.js';
import type { Access } from '../../policy/access.js';
import { mayRun } from '../../policy/access.js';
import type { AccessReport } from '../../policy/check.js';
import { agentAccess, findingFor } from '../../policy/check.js';
import { PatchbayError } from '../../system/errors.js';
import { parseHttpUrl } from '../../system/fetch.js';
import { own } from '../../system/json.js';
import { maskSecrets } from '../../system/mask.js';
import { count, shellWords } from '../../system/text.js';
import type { Cli } from '../cli.js';
import { configName } from '../cli.js';
import { clientFileOf, noteLeftOut, readInPlace } from '../client-file.js';
import { showError, table } from '../output.js';
import { projectAgents, standInForStore, visitAgents } from '../targets.js';

interface Flags {
  server?: string;
  credential?: string;
}

interface Listed {
  agent: string;
  servers: unknown[];
  rows: string[][];
  /** Why it is not known what this agent uses. */
  error?: string;
  code?: string;
}

type Answer = AccessReport['servers'][number];

const HEADING = ['NAME', 'TRANSPORT', 'ALLOWS', 'APPROVAL', 'CREDENTIAL', 'SERVER'];

/** Without pins or an allow list the tools are not known, so this is only what the entry says. */
function asWritten({ toolFilter, approval }: ServerEntry): string[] {
  const guarded = approval?.mode === 'selected' ? count(approval.tools.length, 'tool') : 'all';
  return [
    toolFilter ? `all but ${count(toolFilter.tools.length, 'tool')}` : 'all',
    approval ? guarded : '-',
  ];
}

/** The columns ALLOWS and APPROVAL. */
function showAccess(entry: ServerEntry, answer: Answer | undefined): string[] {
  if (!answer) return ['?', '?'];
  if (answer.code === 'policy_denied') return ['denied', '-'];
  const { tools } = answer;
  if (tools.length === 0 && entry.toolFilter?.mode !== 'allow') return asWritten(entry);
  const total = (wanted: Access): number => tools.filter(({ access }) => access === wanted).length;
  const allowed = tools.filter(mayRun).length;
  const stopped = (['withheld', 'denied'] as const).flatMap((access) =>
    total(access) > 0 ? `${total(access)} ${access}` : [],
  );
  const guarded = total('approval') === allowed ? 'all' : count(total('approval'), 'tool');
  return [[count(allowed, 'tool'), ...stopped].join(', '), total('approval') > 0 ? guarded : '-'];
}

function whereIs(entry: ServerEntry): string {
  if (isRemote(entry)) return entry.url;
  if (entry.transport === 'bundle') return entry.bundle;
  return shellWords([entry.command, ...(entry.args ?? [])]);
}

function rowOf(raw: unknown, index: number, answer: Answer | undefined): string[] {
  const { entry, faults } = parseEntry(raw);
  if (!entry)
    return [nameOf(raw) ?? `#${index}`, 'not valid', '', '', '', faults[0]?.message ?? ''];
  const { name, transport, credential = '-' } = entry;
  return [name, transport, ...showAccess(entry, answer), credential, whereIs(entry)];
}

/** Where a text may point to: as a URL, or else as a host, a bundle or a command. */
function placesMeantBy(text: string): string[] {
  if (parseHttpUrl(text)) return placesOf({ url: text });
  const [command, ...args] = text.trim().split(/\s+/);
  const asHost = /^[\w.:[\]-]+(\/|$)/.test(text) ? placesOf({ url: `https://${text}` }) : [];
  return [...asHost, ...placesOf({ bundle: text, command, args })];
}

function filterOf({ server, credential }: Flags): (entry: unknown) => boolean {
  const places = new Set(server === undefined ? [] : placesMeantBy(server));
  return (entry) => {
    if (credential !== undefined && own(entry, 'credential') !== credential) return false;
    if (server === undefined || nameOf(entry)?.toLowerCase() === server.toLowerCase()) return true;
    return placesOf(entry).some((place) => places.has(place));
  };
}

/** Reads an agent, or a client's file in place. `config` is null where there is none. */
async function open(cli: Cli, base: Context, agent: string, store: ConfigStore) {
  const file = isConfigFile(store) && (await clientFileOf(agent, base.limits));
  const inPlace = file && (await readInPlace(base, file));
  if (inPlace) noteLeftOut(cli, file, inPlace.leftOut);
  const context = inPlace ? inPlace.context : base;
  const config = await context.config.read();
  if (config) assertServerArray(config);
  return { context, config };
}

/** The wanted servers, masked, and their rows. `--json` shows none, so it reads no pins. */
async function describe(cli: Cli, context: Context, agent: string, mcpServers: unknown[]) {
  const servers = serversOf(maskSecrets({ mcpServers }));
  if (cli.flags.json || servers.length === 0) return { servers, rows: [] };
  const config = { ...context.config, read: async () => ({ mcpServers }) };
  // A damaged lock or policy is no reason to hide which servers there are.
  const report = await agentAccess({ ...context, config }).catch((error) =>
    cli.warn([{ message: `${agent}: ${findingFor(context, error).message}` }]),
  );
  return { servers, rows: servers.map((raw, index) => rowOf(raw, index, report?.servers[index])) };
}

async function listOne(cli: Cli): Promise<void> {
  const agent = configName(cli);
  const base = { ...cli.context, ...standInForStore(cli) };
  const opened = await open(cli, base, agent, cli.context.config);
  const config = opened.config ?? {};
  const { servers, rows } = await describe(cli, opened.context, agent, serversOf(config));
  const none = `${agent} has no servers. Add one with \`patchbay add QUERY\`.`;
  cli.print({ servers, configHash: configHash(config) }, () => table(HEADING, rows, none));
}

async function listMany(cli: Cli<Flags>, targets: string[]): Promise<void> {
  const isWanted = filterOf(cli.flags);
  const standIn = standInForStore(cli);
  async function serversAt(agent: string, store: ConfigStore): Promise<Listed> {
    const base = { ...(await cli.contextOf(store)), ...standIn };
    const { context, config } = await open(cli, base, agent, store);
    if (!config) throw new PatchbayError('unknown_agent', 'There is no such agent.');
    return { agent, ...(await describe(cli, context, agent, serversOf(config).filter(isWanted))) };
  }
  function failure(agent: string, error: unknown): Listed {
    const { code, message } = findingFor(cli.context, error);
    return { agent, servers: [], rows: [], error: message, code };
  }

  const all = await visitAgents(cli, targets, {
    atOnce: 1,
    agent: (agent, config) => serversAt(agent, config).catch((error) => failure(agent, error)),
    missing: failure,
  });
  const agents = all
    .filter(({ servers, error }) => servers.length > 0 || error)
    .map(({ rows: _, ...agent }) => agent);
  const failed = agents.filter(({ error }) => error);
  const rows = all.flatMap(({ agent, rows }) => rows.map((row) => [agent, ...row]));
  cli.print({ ok: failed.length === 0, agents }, () =>
    table(['AGENT', ...HEADING], rows, 'No agent has such a server.'),
  );
  for (const { agent, error } of cli.flags.json ? [] : failed)
    cli.note(showError(`${agent}: ${error}`));
}

export async function list(cli: Cli<Flags>, targets: string[]): Promise<void> {
  if (targets.length > 0) return listMany(cli, targets);
  const isFiltered = cli.flags.server !== undefined || cli.flags.credential !== undefined;
  return isFiltered ? listMany(cli, projectAgents(cli)) : listOne(cli);
}
