import { isRemote } from '../config/entry.js';
import { fileBehind } from '../config/file.js';
import { placesOfSecrets } from '../config/plain-secret.js';
import type { AgentConfig } from '../config/schema.js';
import { parseEntry } from '../config/schema.js';
import { assertServerArray, invalidEntry, nameOf, serversOf } from '../config/servers.js';
import type { Context } from '../context/context.js';
import type { ActivePolicy } from '../context/policy.js';
import { providerOfAgent, toolCountWarning } from '../schemas/providers.js';
import type { ResultCode } from '../system/codes.js';
import type { Warning } from '../system/errors.js';
import { PatchbayError } from '../system/errors.js';
import { compact } from '../system/json.js';
import { textOfError, toShownError } from '../system/report.js';
import type { ToolAccess } from './access.js';
import { accessOf, mayRun } from './access.js';
import type { AgentPins } from './pins/lock.js';
import { serverPins } from './pins/lock.js';
import { readPins } from './pins/lock-store.js';
import type { ToolChange } from './pins/tool-change.js';
import { Refusal } from './refusal.js';
import type { Findings, Review, Subject, Verifier } from './rule.js';
import { applyRules } from './rules.js';

export interface CheckFinding {
  code: ResultCode;
  server?: string;
  tool?: string;
  message: string;
  /** Set when it does not fail the check. */
  warning?: true;
  /** For a tool that differs from its pin. */
  change?: ToolChange;
}

export interface CheckReport {
  ok: boolean;
  findings: CheckFinding[];
}

export interface CheckOptions {
  /** Starts and contacts nothing. */
  offline?: boolean;
}

export interface AccessReport {
  /** False when a server could not be asked. Its tools are then the ones that were known before. */
  ok: boolean;
  servers: {
    name: string;
    tools: Pick<ToolAccess, 'name' | 'access' | 'reason'>[];
    code?: ResultCode;
    error?: string;
  }[];
}

export interface InspectOptions {
  /** Without it, no server is contacted. */
  verifier?: Verifier;
  /** In place of the agent's own. */
  pins?(context: Context): Promise<AgentPins>;
}

export interface Inspection extends Required<Pick<Findings, 'faults' | 'warnings'>> {
  config: AgentConfig;
  policy: ActivePolicy;
  pins: AgentPins;
  /** One for each entry, valid or not. */
  servers: ({ name: string } & Partial<Subject>)[];
}

export function findingFor(context: Context, error: unknown, server?: string): CheckFinding {
  const shown = toShownError(context, error, 'a check');
  const message = textOfError(context, shown, context.limits.errorChars);
  return compact({ code: shown.code, server, message });
}

/** A fleet's agents share most of their entries, and validating took an eighth of a check. */
const parsedEntries = new Map<string, ReturnType<typeof parseEntry>>();
const MOST_PARSED = 200;
const LONGEST_KEPT = 10_000;

function parseOnce(raw: unknown): ReturnType<typeof parseEntry> {
  const text = JSON.stringify(raw);
  const parsed = parsedEntries.get(text) ?? parseEntry(raw);
  if (parsedEntries.size >= MOST_PARSED) parsedEntries.clear();
  if (text?.length <= LONGEST_KEPT) parsedEntries.set(text, parsed);
  return parsed;
}

/** Puts every entry of the agent to the rules. `check`, `verify --all` and `access` are its views. */
export async function inspect(
  context: Context,
  config: AgentConfig,
  options: InspectOptions,
): Promise<Inspection> {
  assertServerArray(config);
  const { verifier } = options;
  const policy = await context.policy();
  const pins = await (options.pins ?? readPins)(context);
  const subjects: Subject[] = [];
  const validity: Review['servers'][number][] = [];
  const servers = serversOf(config).map((raw, index) => {
    const name = nameOf(raw) ?? `#${index}`;
    const path = `/mcpServers/${index}`;
    const { entry, faults } = parseOnce(raw);
    validity.push({ untouched: false, faults: faults.map((fault) => ({ ...fault, path })) });
    if (!entry) return { name, failure: invalidEntry(faults) };
    const contacts = verifier !== undefined;
    const subject = {
      name,
      index,
      path,
      entry,
      previous: entry,
      reconnects: false,
      widens: false,
      contacts,
    };
    subjects.push(subject);
    return subject;
  });
  const { faults, warnings } = await applyRules(context, {
    occasion: 'check',
    policy,
    before: config,
    after: config,
    servers: validity,
    subjects,
    verifier,
    configured: () => subjects.map(({ entry }) => entry),
    pins: async () => pins,
    removed: async () => [],
  });
  return { config, policy, pins, servers, faults, warnings };
}

/** About the agent as a whole: more tools than its provider takes. */
export function tooManyTools(
  { config, servers }: Inspection,
  provider = providerOfAgent(config),
): Warning | undefined {
  return toolCountWarning(
    provider,
    servers.flatMap(({ access }) => access?.tools.filter(mayRun) ?? []).length,
  );
}

/** A file gets committed, so there a secret fails the check. */
function secretsOf({ config }: Context, { servers }: Inspection): CheckFinding[] {
  const warning = fileBehind(config) ? undefined : (true as const);
  return servers.flatMap(({ name: server, entry }) => {
    const places = entry ? placesOfSecrets(entry) : [];
    if (!entry || places.length === 0) return [];
    const advice = isRemote(entry)
      ? 'Move it into a credential.'
      : 'Put a variable such as ${NAME} in its place. For one in args, also set "expand": true.';
    const message = `It holds a secret as plain text, in ${places.join(' and ')}. ${advice}`;
    return compact({ code: 'secret_in_config' as const, server, message, warning });
  });
}

function toFindings(context: Context, inspection: Inspection): CheckFinding[] {
  const { servers, pins, faults, warnings } = inspection;
  const indexIn = (path = ''): number => Number(path.split('/')[2] ?? -1);
  const placed = [
    ...faults.map(({ path, error, tool, change }) => {
      // A change is shown whole, since every word of it may matter.
      const shown = change
        ? { code: error.code, message: error.message }
        : findingFor(context, error);
      return { at: indexIn(path), ...shown, tool, change };
    }),
    ...warnings.map(({ path, code, tool, message }) => ({
      at: indexIn(path),
      code,
      tool,
      message,
      warning: true as const,
    })),
  ];
  const findings: CheckFinding[] = placed
    .sort((a, b) => a.at - b.at)
    .map(({ at, code, ...finding }) => compact({ code, server: servers[at]?.name, ...finding }));
  if (pins.level !== 'locked' && servers.some(({ entry }) => entry)) {
    const message = 'It is not locked, so no other computer knows which tools were agreed to.';
    findings.unshift({ code: 'not_locked', message, warning: true });
  }
  findings.push(...secretsOf(context, inspection));
  const tooMany = tooManyTools(inspection);
  return tooMany ? [...findings, { ...tooMany, warning: true }] : findings;
}

/** The gate for CI: the agent's config, policy and pins. It changes nothing. */
export async function checkAgent(
  context: Context,
  options: InspectOptions = {},
): Promise<CheckReport> {
  let findings: CheckFinding[];
  try {
    const config = await context.config.read();
    if (!config) throw new PatchbayError('unknown_agent', 'There is no such agent.');
    findings = toFindings(context, await inspect(context, config, options));
  } catch (error) {
    findings = [findingFor(context, error instanceof Refusal ? error.faults[0]?.error : error)];
  }
  return { ok: findings.every(({ warning }) => warning), findings };
}

/** What may run at one server. */
export function accessAt(
  context: Context,
  { policy, pins }: Inspection,
  { name, entry, access, failure }: Inspection['servers'][number],
): AccessReport['servers'][number] {
  const known = access ?? (entry && accessOf({ entry, policy, pins: serverPins(pins, entry) }));
  const { code, message: error } = failure
    ? findingFor(context, failure)
    : ({} as Partial<CheckFinding>);
  const tools = (known?.tools ?? []).map(({ name, access, reason }) =>
    code === 'policy_denied'
      ? { name, access: 'denied' as const, reason: error }
      : compact({ name, access, reason }),
  );
  return compact({ name, tools, code, error });
}

/** What may run. It changes nothing. */
export async function agentAccess(
  context: Context,
  options: InspectOptions = {},
): Promise<AccessReport> {
  const inspection = await inspect(context, (await context.config.read()) ?? {}, options);
  const servers = inspection.servers.map((server) => accessAt(context, inspection, server));
  return { ok: servers.every(({ code }) => !code), servers };
}
