import { homedir } from 'node:os';
import { resolve } from 'node:path';
import type { Policy, SandboxGrants, ServerAddress } from '../../context/policy.js';
import { sameJson } from '../../system/json.js';
import type { Grants } from '../../system/sandbox/grants.js';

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
export function grantsOf({ sandbox }: Policy, server: ServerAddress): Grants | undefined {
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
