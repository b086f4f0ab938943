import { join } from 'node:path';
import { own } from '../../system/json.js';
import type { Client, ToolRules } from './client.js';
import {
  commonFields,
  filled,
  mapOf,
  namesOf,
  objectAt,
  putServer,
  REFERENCE,
  readCommon,
  readEach,
} from './common.js';

const fromOpenCode = (text: string): string => text.replace(/\$?\{(env:|(?=file:))([^}]+)\}/g, '${$2}');
const toOpenCode = (text: string): string => text.replace(REFERENCE, '{env:$1}');

/** The patterns of a top-level map that apply to this server's tools and have one of these values. */
function patterns(rules: unknown, server: string, servers: string[], ...values: unknown[]): string[] {
  // `a_b_x` is a tool of the server `a_b`, if there is one, and not of `a`.
  const longer = servers.filter((other) => other.startsWith(`${server}_`));
  return Object.entries(typeof rules === 'string' ? { '*': rules } : mapOf(rules))
    .filter(([key, value]) => values.includes(value) && !longer.some((other) => key.startsWith(`${other}_`)))
    .flatMap(([key]) =>
      key === '*' || key === `${server}*` ? '*' : key.startsWith(`${server}_`) ? key.slice(server.length + 1) : [],
    );
}

function rulesOf({ tools, permission, mcp }: Record<string, unknown>, server: string): ToolRules {
  const named = (rules: unknown, ...values: unknown[]): string[] =>
    patterns(rules, server, Object.keys(mapOf(mcp)), ...values);
  const off = named(tools, false);
  const onlyListed = off.includes('*') && !named(tools, true).includes('*');
  return {
    allow: onlyListed ? named(tools, true) : undefined,
    deny: filled([...off.filter((tool) => tool !== '*'), ...named(permission, 'deny')]),
    ask: filled(named(permission, 'ask')),
    trusted: filled(named(permission, 'allow').filter((tool) => tool !== '*')),
  };
}

export const opencode: Client = {
  id: 'opencode',
  container: 'mcp',
  path: /\/opencode\.jsonc?$/,
  files: ({ xdg, project }) =>
    [project, join(xdg, 'opencode')].flatMap((folder) => [
      join(folder, 'opencode.json'),
      join(folder, 'opencode.jsonc'),
    ]),
  recognises: (document) =>
    Object.values(mapOf(document.mcp)).some((entry) => ['local', 'remote'].includes(own(entry, 'type') as string)),
  read: (document) =>
    readEach(document.mcp, ({ timeout, ...entry }, name) => {
      const [command, ...args] = namesOf(entry.command) ?? [entry.command];
      return {
        ...readCommon({ ...entry, command, args, env: entry.environment }, fromOpenCode),
        connectionTimeoutMs: typeof timeout === 'number' ? timeout : undefined,
        ...rulesOf(document, name),
      };
    }),
  write(document, server, losses) {
    const { name, allow, deny = [], ask = [], connectionTimeoutMs: timeout } = server;
    if (server.transport === 'sse') losses.note('This client detects the transport, so "sse" is not written.');
    const { command, args, env: environment, ...rest } = commonFields(server, toOpenCode);
    const fields = server.url
      ? { type: 'remote', ...rest }
      : { type: 'local', command: [command, ...(args as string[])], environment, ...rest };
    putServer(document, 'mcp', name, { ...fields, timeout }, ['environment']);
    if (allow) {
      // What an earlier export let through must not outlive the filter.
      for (const tool of patterns(document.tools, name, Object.keys(mapOf(document.mcp)), true))
        delete mapOf(document.tools)[`${name}_${tool}`];
      objectAt(document, 'tools')[`${name}_*`] = false;
    }
    for (const tool of allow ?? deny) objectAt(document, 'tools')[`${name}_${tool}`] = Boolean(allow);
    if (ask.length > 0 && typeof document.permission === 'string') document.permission = { '*': document.permission };
    for (const tool of ask) objectAt(document, 'permission')[`${name}_${tool}`] = 'ask';
  },
};
