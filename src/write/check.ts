import type { ServerEntry } from '../config/entry.js';
import { unversionedPackage } from '../config/package-version.js';
import type { AgentConfig } from '../config/schema.js';
import { parseEntry } from '../config/schema.js';
import { assertServerArray, namedTools, nameOf, serversOf } from '../config/servers.js';
import { assertAllowed } from '../context/allowed.js';
import type { Context } from '../context/context.js';
import type { ActivePolicy } from '../context/policy.js';
import type { Definition } from '../mcp/definition.js';
import type { Verification } from '../mcp/verify/connection.js';
import { sharedVerifier } from '../mcp/verify/shared-verifier.js';
import { assertNoLeftoverSet } from '../policy/leftover-sets.js';
import { allowedByName, toolBreaches } from '../policy/operator/tool-breaches.js';
import { permit } from '../policy/permit.js';
import type { Lock } from '../policy/pins/lock.js';
import { matchesPin, pinsOf } from '../policy/pins/lock.js';
import { enforcedLock } from '../policy/pins/lock-store.js';
import type { ToolChange } from '../policy/pins/tool-change.js';
import { describeChange, toolChange } from '../policy/pins/tool-change.js';
import { reachOf, shows } from '../policy/reach.js';
import { nameClaims } from '../policy/rules/unique-names.js';
import { notAgreed } from '../policy/start-consent.js';
import { agreesForNow } from '../requests/consent.js';
import { providerOfAgent, toolCountWarning } from '../schemas/providers.js';
import type { ResultCode } from '../system/codes.js';
import { explain, PatchbayError } from '../system/errors.js';
import { compact } from '../system/json.js';
import { maskSecrets } from '../system/mask.js';
import { wordingFor } from '../system/next-step.js';
import { toShownError } from '../system/report.js';
import { cleanText, quote } from '../system/text.js';

// The gate for CI. It changes nothing.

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

/** Lists a server's tools. */
export type Lister = (context: Context, entry: ServerEntry) => Promise<Verification>;

/** Gives the pins that are enforced for an agent, if any are. */
export type LockReader = (context: Context, policy: ActivePolicy) => Promise<Lock | undefined>;

interface Checking {
  context: Context;
  policy: ActivePolicy;
  /** Absent where no pins are enforced. */
  lock?: Lock;
  /** Absent when offline. */
  list?: Lister;
  findings: CheckFinding[];
}

const MOVED = ['url_changed', 'transport_changed'];

/** Contacts each distinct connection once, however many agents use it. */
export function sharedLister(): Lister {
  const verifier = sharedVerifier({ remember: false, guess: false });
  // A check stores nothing, so a project's consent holds for this run only.
  const answers = new Map<string, Promise<boolean>>();
  return async (context, entry) => {
    for (const consent of await permit(context, entry, [entry])) {
      if (!consent.lasting) throw notAgreed(consent, entry.name);
      const key = JSON.stringify(consent.subject);
      if (!answers.has(key)) answers.set(key, agreesForNow(context, consent));
      if (!(await answers.get(key))) throw notAgreed(consent);
    }
    return verifier(context, entry);
  };
}

export function findingFor(context: Context, error: unknown, server?: string): CheckFinding {
  const shown = toShownError(context, error, 'a check');
  const message = cleanText(
    maskSecrets(explain(shown, wordingFor(context))),
    2 * context.limits.errorChars,
  );
  return compact({ code: shown.code, server, message });
}

function checkToolRules(
  entry: ServerEntry,
  known: Definition[],
  { policy, findings }: Checking,
): void {
  if (!policy.hasToolRules) return;
  const server = entry.name;
  const names = new Set(known.map(({ name }) => name));
  // Of a tool that is only named, only a rule on its name can be checked.
  const named = allowedByName(entry).filter((name) => !names.has(name));
  const harmless = named.map((name) => ({ name, annotations: { readOnlyHint: true } }));
  const { denied, unguarded } = toolBreaches(policy, entry, [...known, ...harmless]);
  for (const tool of denied) {
    const message = `The policy denies ${quote(tool)}. Hide it with the filter.`;
    findings.push({ code: 'policy_denied', server, tool, message });
  }
  for (const tool of unguarded) {
    const message = `The policy wants approval for ${quote(tool)}. Add it to the approval.`;
    findings.push({ code: 'policy_denied', server, tool, message });
  }
  const isOpen = entry.toolFilter?.mode !== 'allow' && entry.approval?.mode !== 'global';
  if (policy.guardsAll && isOpen && known.length === 0) {
    const message = 'The policy wants approval for every tool. Make the approval global.';
    findings.push({ code: 'policy_denied', server, message });
  }
}

/** What the files alone tell: each tool that the filter names has a pin. */
function checkOffline(entry: ServerEntry, { lock, findings }: Checking): void {
  const server = entry.name;
  const pinned = lock && pinsOf(lock, entry);
  if (lock && !pinned && entry.toolFilter?.mode !== 'allow') {
    findings.push({ code: 'tool_changed', server, message: 'None of its tools has a pin.' });
  }
  for (const tool of lock ? allowedByName(entry) : []) {
    if (pinned?.tools.has(tool)) continue;
    findings.push({ code: 'tool_changed', server, tool, message: `${quote(tool)} has no pin.` });
  }
}

function pinnedTools(entry: ServerEntry, { lock }: Checking): Definition[] {
  return [...((lock && pinsOf(lock, entry))?.tools.values() ?? [])];
}

function checkListed(
  entry: ServerEntry,
  tools: Definition[],
  { lock, policy, findings }: Checking,
): void {
  const server = entry.name;
  const pinned = lock && pinsOf(lock, entry);
  const reach = reachOf(entry);
  for (const definition of lock ? tools : []) {
    const tool = definition.name;
    if (!shows(reach, tool) || matchesPin(pinned, definition)) continue;
    // `lock` pins no denied tool, and the breach of policy is a finding of its own.
    if (policy.deniesTool(tool)) continue;
    const change = toolChange(server, pinned?.tools.get(tool), definition);
    findings.push({ code: 'tool_changed', server, tool, message: describeChange(change), change });
  }
  const offered = new Set(tools.map(({ name }) => name));
  const agreed = [...(pinned?.tools.keys() ?? [])].filter((tool) => shows(reach, tool));
  for (const tool of new Set([...namedTools(entry).map(({ tool }) => tool), ...agreed])) {
    if (offered.has(tool)) continue;
    const wasThere = pinned?.tools.has(tool) || entry.toolFilter?.mode === 'allow';
    const message = wasThere
      ? `The server no longer offers ${quote(tool)}.`
      : `The server offers no ${quote(tool)}, so naming it guards nothing.`;
    findings.push({ code: 'unknown_tool', server, tool, message, warning: true });
  }
}

/** Checks one valid entry, and gives the number of its tools that the agent is known to see. */
async function checkServer(entry: ServerEntry, checking: Checking): Promise<number> {
  const { context, list, findings } = checking;
  const unversioned = unversionedPackage(entry);
  if (unversioned) {
    const message = `It runs whichever version of ${quote(maskSecrets(unversioned))} is newest. Name a version.`;
    findings.push({ code: 'unversioned_package', server: entry.name, message, warning: true });
  }
  await assertAllowed(context, entry, true);
  const verification = await list?.(context, entry);
  for (const { code, message } of verification?.warnings ?? []) {
    if (MOVED.includes(code)) findings.push({ code, server: entry.name, message, warning: true });
  }
  const listed = verification?.tools.map(({ definition }) => definition);
  const known = listed ?? pinnedTools(entry, checking);
  assertNoLeftoverSet(entry, known);
  if (listed) checkListed(entry, listed, checking);
  else checkOffline(entry, checking);
  checkToolRules(entry, known, checking);
  if (!listed && entry.toolFilter?.mode === 'allow') return entry.toolFilter.tools.length;
  const reach = reachOf(entry);
  return known.filter(({ name }) => shows(reach, name)).length;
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

/** The valid entries. Each fault of another, and each name that clashes, is a finding. */
function checkEntries(config: AgentConfig, findings: CheckFinding[]): ServerEntry[] {
  const entries: ServerEntry[] = [];
  const claim = nameClaims();
  for (const [index, raw] of serversOf(config).entries()) {
    const { entry, faults } = parseOnce(raw);
    const server = nameOf(raw) ?? `#${index}`;
    for (const { code, message } of faults) findings.push({ code, server, message });
    if (!entry) continue;
    const message = claim(server);
    if (message) findings.push({ code: 'duplicate_name', server, message });
    entries.push(entry);
  }
  return entries;
}

async function findAll(
  context: Context,
  list: Lister | undefined,
  readLock: LockReader,
  findings: CheckFinding[],
) {
  const config = await context.config.read();
  if (!config) throw new PatchbayError('unknown_agent', 'There is no such agent.');
  assertServerArray(config);
  const entries = checkEntries(config, findings);
  const policy = await context.policy();
  const lock = await readLock(context, policy);
  if (!lock && entries.length > 0) {
    const message = 'It is not locked, so a changed tool would go unnoticed.';
    findings.push({ code: 'not_locked', message, warning: true });
  }

  let toolCount = 0;
  async function findingsOf(entry: ServerEntry): Promise<CheckFinding[]> {
    const own: CheckFinding[] = [];
    try {
      const visible = await checkServer(entry, { context, policy, lock, list, findings: own });
      toolCount += visible;
    } catch (error) {
      own.push(findingFor(context, error, entry.name));
    }
    return own;
  }
  for (const own of await Promise.all(entries.map(findingsOf))) {
    for (const finding of own) findings.push(finding);
  }
  const tooMany = toolCountWarning(providerOfAgent(config), toolCount);
  if (tooMany) findings.push({ ...tooMany, warning: true });
}

/** Checks one agent's config, policy and pins. Without `list`, it contacts no server. */
export async function checkAgent(
  context: Context,
  list?: Lister,
  readLock: LockReader = enforcedLock,
): Promise<CheckReport> {
  const findings: CheckFinding[] = [];
  await findAll(context, list, readLock, findings).catch((error) =>
    findings.push(findingFor(context, error)),
  );
  return { ok: findings.every(({ warning }) => warning), findings };
}
