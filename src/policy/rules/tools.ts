// Rules on an entry's filter and approval, given the tools that its server has.

import { namedTools, validEntries } from '../../config/servers.js';
import { policyDenied } from '../../context/allowed.js';
import type { Definition } from '../../mcp/definition.js';
import { definitionsIn } from '../../mcp/verify/connection.js';
import { leftoverSet } from '../../mcp/verify/tool-sets.js';
import { providerOfAgent, toolCountWarning } from '../../schemas/providers.js';
import { ignore } from '../../system/async.js';
import type { Warning } from '../../system/errors.js';
import { PatchbayError } from '../../system/errors.js';
import { listNames, offerNearest, quote } from '../../system/text.js';
import { accessOf, blankTool, breachesOf, describeStray, mayRun } from '../access.js';
import { pinsAsSeen } from '../pins/first-seen.js';
import { serverPins } from '../pins/lock.js';
import { reachOf, shows } from '../reach.js';
import type { PlacedError } from '../refusal.js';
import { faultAt, MOST_FAULTS, toFault } from '../refusal.js';
import type { Rule, Subject } from '../rule.js';

/** Works out the access that the later rules of a check report on. */
export const known: Rule = {
  on: ['check'],
  stage: 'verify',
  async server(context, subject, { policy, pins: readPins }) {
    const { entry, verification } = subject;
    const listed = verification && definitionsIn(verification);
    const held = serverPins(await readPins(), entry);
    const pins = listed ? await pinsAsSeen(context, entry, held, listed) : held;
    subject.access = accessOf({ entry, policy, pins, listed });
    const real = subject.access.tools.filter((tool) => tool.listed ?? tool.pin);
    const set = leftoverSet(entry, real);
    if (set) throw set;
    return undefined;
  },
};

/** The names in a filter or an approval that have not been checked against this server yet. */
export function newToolNames(subject: Subject): ReturnType<typeof namedTools> {
  const { entry, previous, reconnects } = subject;
  if (reconnects || !previous) return namedTools(entry);
  const known = new Set(namedTools(previous).map(({ field, tool }) => `${field} ${tool}`));
  const sameMode = previous.toolFilter?.mode === entry.toolFilter?.mode;
  return namedTools(entry).filter(({ field, tool }) => {
    if (field === 'toolFilter' && !sameMode) return true;
    return !known.has(`${field} ${tool}`);
  });
}

/** Names added to `toolFilter` or `approval` are tools of that server. */
export const newNames: Rule = {
  on: ['write'],
  stage: 'verify',
  server(_context, subject) {
    const tools = subject.verification?.tools.map(({ name }) => name);
    if (!tools) return undefined;
    const offered = new Set(tools);
    const unknown = newToolNames(subject).filter(({ tool }) => !offered.has(tool));
    const faults = unknown.slice(0, MOST_FAULTS).map(({ field, index, tool }) => {
      const missing = `${quote(subject.entry.name)} has no tool ${quote(tool)}.`;
      const message = `${missing}${offerNearest(tool, tools)} Use the names that verify lists.`;
      const path = `${subject.path}/${field}/tools/${index}`;
      return faultAt({ path, code: 'unknown_tool', message });
    });
    return { faults };
  },
};

/** A guard that names a tool which the server never had is a fault. A tool that is gone is none. */
export const guardsMatch: Rule = {
  on: ['check'],
  stage: 'verify',
  server(_context, { entry, path, access, verification }) {
    if (!access) return undefined;
    const { tools } = access;
    const findings = { faults: [] as PlacedError[], warnings: [] as Warning[] };
    for (const stray of access.strays.slice(0, MOST_FAULTS)) {
      const finding = { code: 'unknown_tool', path, tool: stray.name } as const;
      // The pins alone do not know every hidden tool, but they do know one that looks misspelt.
      if (!verification && !stray.meant) continue;
      findings.faults.push({
        ...faultAt({ ...finding, message: describeStray(stray, tools) }),
        tool: stray.name,
      });
    }
    if (!verification) return findings;
    const accounted = new Set([...verification.tools, ...access.strays].map(({ name }) => name));
    const gone = tools.filter(({ change }) => change === 'gone').map(({ name }) => name);
    for (const tool of new Set([...namedTools(entry).map(({ tool }) => tool), ...gone])) {
      if (accounted.has(tool)) continue;
      const message = `The server no longer offers ${quote(tool)}.`;
      findings.warnings.push({ code: 'unknown_tool', path, tool, message });
    }
    return findings;
  },
};

/** Warns when a filter allows a background tool, but not the tools that follow its task. */
export const taskTools: Rule = {
  on: ['write'],
  stage: 'verify',
  async server({ bundles }, { entry, path }, { noVerify }) {
    if (noVerify || entry.transport !== 'bundle' || !entry.toolFilter) return undefined;
    // A bundle that does not load is for verification to report.
    const bundle = await bundles.get(entry.bundle).catch(ignore);
    const reach = reachOf(entry);
    const tool = bundle?.tools.find(
      ({ name, background }) => background && shows(reach, name),
    )?.name;
    if (!tool) return undefined;
    const { TASK_TOOLS } = await import('../../bundles/tasks.js');
    const hidden = TASK_TOOLS.map(({ name }) => name).filter((name) => !shows(reach, name));
    if (hidden.length === 0) return undefined;
    const message =
      `${tool} runs in the background, and the filter hides ${hidden.join(', ')}, ` +
      'with which the agent follows such tasks.';
    return { warnings: [{ code: 'task_tools_hidden', path: `${path}/toolFilter`, tool, message }] };
  },
};

/** In a write without verification, a tool's marks are unknown, and so are taken for the worst. */
function knownTools({ entry, verification, access, widens }: Subject): Definition[] {
  if (verification) return definitionsIn(verification);
  if (access) return access.tools.flatMap(({ pin }) => pin ?? []);
  return widens && entry.toolFilter?.mode === 'allow' ? entry.toolFilter.tools.map(blankTool) : [];
}

/**
 * The filter hides each tool that the policy denies, and the approval covers each that it wants
 * approved. The config says so itself, so that other runtimes enforce it too.
 */
export const obeyPolicy: Rule = {
  on: ['write', 'check'],
  stage: 'verify',
  server(context, subject, { occasion, policy, noVerify }) {
    const { entry, path, reconnects, widens, verification } = subject;
    // A write that only tightens goes through, so that an older config can be mended in steps.
    const matters =
      occasion === 'check' || (verification ? reconnects || widens : noVerify && widens);
    if (!policy.hasToolRules || !matters) return undefined;

    const faults: PlacedError[] = [];
    function refuse(tools: string[], field: string, what: string, hint: string): void {
      // A check lists each tool, and tells no listener, since nothing was attempted.
      const groups =
        occasion === 'check' && tools.length > 1 ? tools.map((tool) => [tool]) : [tools];
      for (const group of groups) {
        const message = `The policy ${what.replace('%', () => listNames(group))} of ${quote(entry.name)}.`;
        const details = { path: `/${field}`, hint };
        const error =
          occasion === 'check'
            ? new PatchbayError('policy_denied', message, details)
            : policyDenied(context, { server: entry.name, tools }, message, details);
        faults.push({ ...toFault(error, path), tool: group[0] });
      }
    }
    const tools = knownTools(subject);
    const { denied, unguarded } = breachesOf(entry, policy, tools);
    if (denied.length > 0) refuse(denied, 'toolFilter', 'denies %', 'Hide them with the filter.');
    if (unguarded.length > 0) {
      refuse(
        unguarded,
        'approval',
        'wants approval for %',
        'Add them to the approval, or hide them.',
      );
    }
    if (verification || entry.toolFilter?.mode === 'allow') return { faults };
    if (occasion === 'write') {
      refuse(
        [],
        'toolFilter',
        'has rules on tools, and does not know those',
        'Verify it, or allow its tools by name.',
      );
    } else if (policy.guardsAll && entry.approval?.mode !== 'global' && tools.length === 0) {
      refuse([], 'approval', 'wants approval for every tool', 'Make the approval global.');
    }
    return { faults };
  },
};

/** Warns when the agent has more tools than its provider takes in one request. */
export const fitProvider: Rule = {
  on: ['write'],
  stage: 'verify',
  async config(_context, { after, subjects, policy, pins }) {
    const provider = providerOfAgent(after);
    if (!provider || !subjects.some(({ verification }) => verification)) return undefined;
    const held = await pins();
    const tools = validEntries(after).flatMap((entry) => {
      const { verification } = subjects.find((each) => each.entry.name === entry.name) ?? {};
      const basis = verification
        ? { pins: { level: 'off' as const }, listed: definitionsIn(verification) }
        : { pins: serverPins(held, entry) };
      return accessOf({ entry, policy, ...basis }).tools.filter(mayRun);
    });
    const warning = toolCountWarning(provider, tools.length);
    return warning && { warnings: [{ ...warning, path: '/mcpServers' }] };
  },
};
