import { homedir } from 'node:os';
import { resolve } from 'node:path';
import type {
  ActivePolicy,
  Policy,
  PolicySource,
  SandboxGrants,
  ServerAddress,
} from '../../context/policy.js';
import { isReadOnly, mayDestroy } from '../../mcp/definition.js';
import { PatchbayError } from '../../system/errors.js';
import type { Emitter } from '../../system/events.js';
import { compact, sameJson } from '../../system/json.js';
import { emit } from '../../system/report.js';
import type { Grants } from '../../system/sandbox/grants.js';
import { narrowest } from '../../system/sandbox/grants.js';
import { matchesWildcards } from '../../system/wildcards.js';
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
  const toolDenial = (name: string): string | undefined =>
    deniedTools.find((pattern) => matchesWildcards(pattern, name));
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
    deniesTool: (name) => toolDenial(name) !== undefined,
    toolDenial,
    guardsTool: (tool) => policies.some((policy) => guards(policy, tool)),
    grantsFor: (server) => narrowest(policies.map((policy) => grantsOf(policy, server))),
    hasAllowList: policies.some((policy) => policy.allowedMcpServers),
    hasToolRules: deniedTools.length > 0 || policies.some((policy) => policy.requireApproval),
    decidesApproval: policies.some((policy) => policy.requireApproval),
    guardsAll: policies.some((policy) => policy.requireApproval === 'all'),
    consentToNewServers: policies.some((policy) => policy.consentToNewServers),
    pinTools:
      policies.some((policy) => policy.pinTools) ||
      policies.find(({ pinTools }) => pinTools === false)?.pinTools,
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

/**
 * Gives what reads the policies for a caller, with that of its agent's project, if any. It throws
 * `policy_denied` for an unusable one.
 */
export function policyReader(
  sources: readonly PolicySource[],
): (caller: Emitter, project?: { root: string; policy: Policy }) => Promise<ActivePolicy> {
  const isFixed = sources.every((source) => typeof source !== 'function');
  const known = new WeakMap<object, Promise<ActivePolicy>>();
  async function read(caller: Emitter, ofProject: Policy[]): Promise<ActivePolicy> {
    const given = await Promise.all(sources.map((source) => evaluate(source, caller)));
    return combine([...ofProject, ...given]);
  }
  return (caller, project) => {
    const key = project ?? sources;
    const policy =
      known.get(key) ?? read(caller, project ? [anchoredAt(project.root, project.policy)] : []);
    if (isFixed) known.set(key, policy);
    return policy;
  };
}

function absolute(paths: readonly string[], folder: string): string[] {
  return paths.map((path) =>
    /^~([/\\]|$)/.test(path) ? resolve(homedir(), path.slice(2)) : resolve(folder, path),
  );
}

/** The policy of a file, whose paths are meant from that file's folder. */
export function anchoredAt(folder: string, policy: Policy): Policy {
  const { sandbox } = policy;
  if (typeof sandbox !== 'object') return policy;
  const anchor = <Given extends SandboxGrants>(given: Given): Given => ({
    ...given,
    read: given.read && absolute(given.read, folder),
    write: given.write && absolute(given.write, folder),
  });
  return { ...policy, sandbox: { ...anchor(sandbox), servers: sandbox.servers?.map(anchor) } };
}

/** What one policy grants a server. Nothing if it asks for no sandbox, or the server is remote. */
function grantsOf({ sandbox }: Policy, server: ServerAddress): Grants | undefined {
  const { bundle, command, args = [] } = server;
  if (!sandbox || (bundle === undefined && command === undefined)) return undefined;
  const general = sandbox === true ? {} : sandbox;
  const special = general.servers?.find((each) =>
    'bundle' in each ? each.bundle === bundle : sameJson(each.serverCommand, [command, ...args]),
  );
  return {
    network: special?.network ?? general.network ?? false,
    read: absolute(special?.read ?? general.read ?? [], '.'),
    write: absolute(special?.write ?? general.write ?? [], '.'),
  };
}
