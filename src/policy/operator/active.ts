import type { ActivePolicy, Policy, PolicySource } from '../../context/policy.js';
import { isReadOnly, mayDestroy } from '../../mcp/definition.js';
import { PatchbayError } from '../../system/errors.js';
import type { Emitter } from '../../system/events.js';
import { compact } from '../../system/json.js';
import { emit } from '../../system/report.js';
import { narrowest } from '../../system/sandbox/grants.js';
import { matchesWildcards } from '../../system/wildcards.js';
import { grantsOf } from './sandbox.js';
import { parsePolicy } from './schema.js';
import { compileLists, compileUrlDenials } from './server-lists.js';

function guards({ requireApproval }: Policy, tool: Parameters<ActivePolicy['guardsTool']>[0]) {
  if (requireApproval === undefined) return false;
  if (requireApproval === 'all') return true;
  if (requireApproval === 'writes') return !isReadOnly(tool);
  if (requireApproval === 'destructive') return mayDestroy(tool);
  return requireApproval.some((pattern) => matchesWildcards(pattern, tool.name));
}

/** Every one of the policies holds, so whatever one of them forbids is forbidden. */
function combine(policies: readonly Policy[]): ActivePolicy {
  const lists = policies.map(compileLists);
  const deniedTools = policies.flatMap((policy) => policy.deniedTools ?? []);
  const deniesUrl = compileUrlDenials(policies);
  return {
    denial(server, byName) {
      // A bridge such as mcp-remote takes its server as an argument.
      const urls = server.args?.filter((argument) => /^https?:/i.test(argument));
      if (urls?.some(deniesUrl)) return 'is denied by the policy';
      return lists.map((denial) => denial(server, byName)).find(Boolean);
    },
    deniesUrl,
    deniesCommand(command, args) {
      const deniedMcpServers = policies.flatMap((policy) => policy.deniedMcpServers ?? []);
      const denial = compileLists({ deniedMcpServers })({ command, args }, false);
      return denial !== undefined || args.some(deniesUrl);
    },
    deniesTool: (name) => deniedTools.some((pattern) => matchesWildcards(pattern, name)),
    guardsTool: (tool) => policies.some((policy) => guards(policy, tool)),
    grantsFor: (server) => narrowest(policies.map((policy) => grantsOf(policy, server))),
    hasAllowList: policies.some((policy) => policy.allowedMcpServers),
    hasToolRules: deniedTools.length > 0 || policies.some((policy) => policy.requireApproval),
    guardsAll: policies.some((policy) => policy.requireApproval === 'all'),
    consentToNewServers: policies.some((policy) => policy.consentToNewServers),
    pinTools: policies.some((policy) => policy.pinTools),
  };
}

async function evaluate(source: PolicySource, caller: Emitter): Promise<Policy> {
  if (typeof source !== 'function') return parsePolicy(source);
  let given: Policy;
  try {
    given = await source(compact({ scope: caller.scope, user: caller.user }));
  } catch (error) {
    emit(caller, { type: 'error', error, during: 'reading the policy' });
    throw new PatchbayError('policy_denied', 'The policy could not be read, so it denies all.', {
      hint: 'Try again. If it keeps failing, tell the operator.',
    });
  }
  return parsePolicy(given);
}

/** Gives what reads the policies for a caller. It throws `policy_denied` for an unusable one. */
export function policyReader(
  sources: readonly PolicySource[],
): (caller: Emitter) => Promise<ActivePolicy> {
  const read = async (caller: Emitter): Promise<ActivePolicy> =>
    combine(await Promise.all(sources.map((source) => evaluate(source, caller))));
  if (sources.some((source) => typeof source === 'function')) return read;
  let fixed: Promise<ActivePolicy> | undefined;
  return (caller) => (fixed ??= read(caller));
}
