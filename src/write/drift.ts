import { fetchesCode } from '../code/code.js';
import type { ServerEntry } from '../config/entry.js';
import { EACH_USER } from '../config/entry.js';
import type { PatchOperation } from '../config/json-patch.js';
import { indexOfServer, namedTools, serversOf } from '../config/servers.js';
import type { Context } from '../context/context.js';
import type { Definition } from '../mcp/definition.js';
import type { Verification, VerifyOptions } from '../mcp/verify/connection.js';
import { definitionsIn, listsAll } from '../mcp/verify/connection.js';
import { failureOf, toVerified, type VerifyResult } from '../mcp/verify/result.js';
import { isToolSet } from '../mcp/verify/tool-sets.js';
import type { ServerAccess, ToolAccess } from '../policy/access.js';
import type { AccessReport, Inspection } from '../policy/check.js';
import { accessAt, findingFor, inspect, tooManyTools } from '../policy/check.js';
import { verifyEntry, withAccess } from '../policy/connect.js';
import { pinsAsSeen } from '../policy/pins/first-seen.js';
import { pinsOf, serverPins } from '../policy/pins/lock.js';
import { readPins } from '../policy/pins/lock-store.js';
import { reachOf, shows } from '../policy/reach.js';
import { providerOfAgent } from '../schemas/providers.js';
import type { Warning } from '../system/errors.js';
import { compact, sameJson, toPointer } from '../system/json.js';
import { showInvisible } from '../system/text.js';
import { lockAgent } from './lock.js';

export interface Drift {
  added: string[];
  removed: string[];
  changed: { name: string; what: ('description' | 'schema' | 'annotations')[] }[];
  /** Names in the filter or the approval that match no tool. */
  unmatched: string[];
  /** The listed tools that the agent does not get until a person agrees to them. */
  withheld?: string[];
}

export type ServerReport = {
  name: string;
  drift?: Drift;
} & VerifyResult;

/** What a person who looks at one server is told beside its health. */
export interface ServerDetails {
  /** Just as `access` reports them. */
  tools: AccessReport['servers'][number]['tools'];
  /** Its instructions, prompts and resources, in the server's present words. */
  parts: { name: string; access: ToolAccess['access']; text: string; accepted: boolean }[];
  /** Its pinned packages with their versions, or its image's digest. */
  pinned: string[];
  /** How its entry breaks the policy. */
  breaches: string[];
}

export interface AgentReport {
  /** When only one server was asked for. */
  details?: ServerDetails;
  /** Whether only `lock` accepts a change. */
  locked: boolean;
  servers: ServerReport[];
  /** Mends the unmatched names, and transports and URLs that have moved. */
  patch?: PatchOperation[];
  /** About the agent as a whole, such as more tools than its provider takes. */
  warnings?: Warning[];
}

const FIRST_SEEN: Warning = {
  code: 'no_baseline',
  message: 'There was nothing to compare its tools with. They are now pinned, in this store only.',
};

const PARTS = {
  description: ({ description }: Definition) => description,
  schema: ({ inputSchema, outputSchema }: Definition) => [
    inputSchema ?? null,
    outputSchema ?? null,
  ],
  annotations: ({ title, annotations }: Definition) => [title ?? null, annotations ?? null],
};

function driftOf(entry: ServerEntry, access: ServerAccess): Drift | undefined {
  const { pins } = access;
  const tools = [...access.tools, ...access.parts];
  const namesOf = (some: ToolAccess[]): string[] => some.map(({ name }) => name);
  const changed = tools.flatMap(({ name, change, pin, listed }) => {
    if (!change || change === 'new' || !pin || !listed) return [];
    const parts = Object.keys(PARTS) as (keyof typeof PARTS)[];
    return [
      { name, what: parts.filter((part) => !sameJson(PARTS[part](pin), PARTS[part](listed))) },
    ];
  });
  const offered = new Set(namesOf(tools.filter(({ listed }) => listed)));
  const named = new Set(namedTools(entry).map(({ tool }) => tool));
  const withheld = namesOf(tools.filter(({ access, listed }) => access === 'withheld' && listed));
  // A lock file does not know the tools that the filter hides.
  const seen = pins.level === 'unlocked' ? pins.pinned?.seen : undefined;
  const isNew = ({ name, pin, change }: ToolAccess): boolean =>
    change === 'new' || (!pin && seen?.has(name) === false);
  const drift = {
    added: namesOf(tools.filter(isNew)),
    removed: namesOf(tools.filter(({ change }) => change === 'gone')),
    changed,
    unmatched: [...named].filter((tool) => !offered.has(tool)),
    ...(withheld.length > 0 && { withheld }),
  };
  return Object.values(drift).some((list) => list.length > 0) ? drift : undefined;
}

/** The patch that follows a server that moved, corrects misspelt guards, and drops names that match nothing. */
function mending(
  entry: ServerEntry,
  verification: Verification,
  { strays }: ServerAccess,
  { unmatched = [] }: Partial<Drift>,
): PatchOperation[] {
  const at = (...path: string[]): string =>
    toPointer(['mcpServers', `name=${entry.name}`, ...path]);
  const patch: PatchOperation[] = [];
  if (verification.moved) {
    patch.push({ op: 'add', path: at('transport'), value: verification.transport });
    if ('url' in entry && entry.url !== verification.url) {
      patch.push({ op: 'replace', path: at('url'), value: verification.url });
    }
  }
  // What one user's list lacks may be there for another, and would lose its guards.
  if (!listsAll(entry, verification)) return patch;
  const gone = new Set(unmatched.filter((tool) => !isToolSet(tool)));
  for (const field of ['toolFilter', 'approval'] as const) {
    const names = namedTools(entry)
      .filter((each) => each.field === field)
      .map(({ tool }) => tool);
    if (!names.some((tool) => gone.has(tool))) continue;
    const isGuard = field === 'approval' || entry.toolFilter?.mode === 'exclude';
    const meantBy = (tool: string) =>
      (isGuard && strays.find(({ name }) => name === tool)?.meant) || [];
    const kept = [...new Set(names.flatMap((tool) => (gone.has(tool) ? meantBy(tool) : tool)))];
    patch.push(
      field === 'approval' && kept.length === 0
        ? { op: 'remove', path: at(field) }
        : { op: 'replace', path: at(field, 'tools'), value: kept },
    );
  }
  return patch;
}

function detailsOf(context: Context, inspection: Inspection): ServerDetails | undefined {
  const [server] = inspection.servers;
  if (!server) return undefined;
  const { entry, access, verification } = server;
  const { versions = {}, digest } =
    verification?.code ?? (entry && pinsOf(inspection.pins.lock, entry)?.code) ?? {};
  const packages = Object.entries(versions).map((each) => each.join(' '));
  return {
    tools: accessAt(context, inspection, server).tools,
    parts: (access?.parts ?? []).flatMap(({ name, access, listed, change }) =>
      listed ? { name, access, text: showInvisible(listed.description), accepted: !change } : [],
    ),
    pinned: digest ? [...packages, digest] : packages,
    breaches: inspection.faults
      .filter(({ error }) => error.code === 'policy_denied')
      .map(({ error }) => findingFor(context, error).message),
  };
}

/**
 * Verifies every configured server at once, and compares its tools with their pins. For an agent
 * that is not locked, `accept` first takes them as they are.
 */
export async function verifyAgent(
  context: Context,
  {
    accept = false,
    server,
    ...options
  }: VerifyOptions & { accept?: boolean; server?: string } = {},
): Promise<AgentReport> {
  const config = (await context.config.read()) ?? {};
  const provider = options.provider ?? providerOfAgent(config);
  if (accept && (await readPins(context)).level === 'unlocked')
    await lockAgent(context, { acceptOnly: true, server });
  const pins = await readPins(context);

  async function verifier(context: Context, entry: ServerEntry): Promise<Verification> {
    const reach = reachOf(entry);
    const agentShows = (tool: string): boolean => shows(reach, tool);
    const verification = await verifyEntry(context, entry, {
      ...options,
      provider,
      agentShows,
      configured: [entry],
    });
    if (pins.level !== 'locked' && fetchesCode(verification.code))
      await context.codePins.keep(context, entry, verification.code);
    const held = serverPins(pins, entry);
    const { pinned } = await pinsAsSeen(context, entry, held, definitionsIn(verification), true);
    if (pinned && !held.pinned && !pinned.unaccepted?.size && entry.credential !== EACH_USER)
      verification.warnings.push(FIRST_SEEN);
    return verification;
  }

  const isOne = server !== undefined;
  const asked = isOne
    ? { ...config, mcpServers: [serversOf(config)[indexOfServer(config, server)]] }
    : config;
  const inspection = await inspect(context, asked, { verifier, pins: async () => pins });
  const patch: PatchOperation[] = [];
  const servers = inspection.servers.map(({ name, entry, verification, access, failure }) => {
    if (!entry || !verification || !access || failure)
      return { name, ...failureOf(context, failure) };
    const drift = driftOf(entry, access);
    patch.push(...mending(entry, verification, access, drift ?? {}));
    return compact({ name, ...withAccess(toVerified(entry, verification), access), drift });
  });
  const tooMany = tooManyTools(inspection, provider);
  return {
    locked: pins.level === 'locked',
    servers,
    ...(isOne && { details: detailsOf(context, inspection) }),
    ...(patch.length > 0 && { patch }),
    ...(tooMany && { warnings: [tooMany] }),
  };
}
