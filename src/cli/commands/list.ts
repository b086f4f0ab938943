import type { ServerEntry } from '../../config/entry.js';
import { isRemote } from '../../config/entry.js';
import { isConfigFile } from '../../config/file.js';
import { placesOf } from '../../config/identity.js';
import { parseEntry } from '../../config/schema.js';
import { assertServerArray, configHash, nameOf, serversOf } from '../../config/servers.js';
import type { ConfigStore } from '../../config/store.js';
import { findingFor } from '../../policy/check.js';
import { PatchbayError } from '../../system/errors.js';
import { parseHttpUrl } from '../../system/fetch.js';
import { own } from '../../system/json.js';
import { maskSecrets } from '../../system/mask.js';
import { count, shellWords } from '../../system/text.js';
import { configName } from '../change.js';
import type { Cli } from '../cli.js';
import { clientFileOf, noteLeftOut, readInPlace } from '../client-file.js';
import { errorColors, safe, table } from '../output.js';
import { projectAgents, visitAgents } from '../targets.js';

interface Flags {
  server?: string;
  credential?: string;
}

interface AgentServers {
  agent: string;
  servers: unknown[];
  /** Why it is not known what this agent uses. */
  error?: string;
  code?: string;
}

const HEADING = ['NAME', 'TRANSPORT', 'ALLOWS', 'APPROVAL', 'CREDENTIAL', 'SERVER'];

function describe(entry: ServerEntry): string[] {
  const { name, transport, toolFilter, approval, credential = '-' } = entry;
  const named = count(toolFilter?.tools.length ?? 0, 'tool');
  const target = isRemote(entry)
    ? entry.url
    : entry.transport === 'bundle'
      ? entry.bundle
      : shellWords([entry.command, ...(entry.args ?? [])]);
  return [
    name,
    transport,
    !toolFilter ? 'all' : toolFilter.mode === 'allow' ? named : `all but ${named}`,
    !approval ? '-' : approval.mode === 'global' ? 'all' : count(approval.tools.length, 'tool'),
    credential,
    target,
  ];
}

function rowOf(raw: unknown, index: number): string[] {
  const { entry, faults } = parseEntry(raw);
  if (entry) return describe(entry);
  return [nameOf(raw) ?? `#${index}`, 'not valid', '', '', '', faults[0]?.message ?? ''];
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

async function listOne(cli: Cli): Promise<void> {
  const config = (await cli.context.config.read()) ?? {};
  assertServerArray(config);
  const servers = serversOf(maskSecrets(config));
  cli.print({ servers, configHash: configHash(config) }, () =>
    servers.length === 0
      ? [`${configName(cli)} has no servers. Add one with \`patchbay add QUERY\`.`]
      : table(HEADING, servers.map(rowOf)),
  );
}

async function listMany(cli: Cli<Flags>, targets: string[]): Promise<void> {
  const isWanted = filterOf(cli.flags);
  async function readAny(agent: string, store: ConfigStore) {
    const file = isConfigFile(store) && (await clientFileOf(agent, cli.core.limits));
    if (!file) return store.read();
    const { context, leftOut } = await readInPlace(cli.context, file);
    noteLeftOut(cli, file, leftOut);
    return context.config.read();
  }
  async function serversAt(agent: string, store: ConfigStore): Promise<AgentServers> {
    const config = await readAny(agent, store);
    if (!config) throw new PatchbayError('unknown_agent', 'There is no such agent.');
    assertServerArray(config);
    const masked = maskSecrets({ mcpServers: serversOf(config).filter(isWanted) });
    return { agent, servers: serversOf(masked) };
  }
  function failure(agent: string, error: unknown): AgentServers {
    const { code, message } = findingFor(cli.context, error);
    return { agent, servers: [], error: message, code };
  }

  const all = await visitAgents(cli, targets, {
    atOnce: 1,
    agent: (agent, config) => serversAt(agent, config).catch((error) => failure(agent, error)),
    missing: failure,
  });
  const agents = all.filter(({ servers, error }) => servers.length > 0 || error);
  agents.sort((a, b) => (a.agent < b.agent ? -1 : 1));
  const failed = agents.filter(({ error }) => error);
  if (failed.length > 0) cli.fail();
  cli.print({ ok: failed.length === 0, agents }, () => {
    const rows = agents.flatMap(({ agent, servers }) =>
      servers.map((raw, index) => [agent, ...rowOf(raw, index)]),
    );
    return rows.length > 0 ? table(['AGENT', ...HEADING], rows) : ['No agent has such a server.'];
  });
  for (const { agent, error } of cli.flags.json ? [] : failed) {
    cli.note(`${errorColors.red('error:')} ${safe(`${agent}: ${error}`)}`);
  }
}

export async function list(cli: Cli<Flags>, targets: string[]): Promise<void> {
  if (targets.length > 0) return listMany(cli, targets);
  const isFiltered = cli.flags.server !== undefined || cli.flags.credential !== undefined;
  return isFiltered ? listMany(cli, projectAgents(cli)) : listOne(cli);
}
