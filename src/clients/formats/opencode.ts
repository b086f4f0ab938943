import { join } from 'node:path';
import { replaceReferences } from '../../system/environment.js';
import { type JsonObject, own, valueAt } from '../../system/json.js';
import type { Client, Portable, ToolRules } from './client.js';
import {
  commonFields,
  filled,
  mapOf,
  namesOf,
  objectAt,
  putServer,
  readCommon,
  readEach,
} from './common.js';
import { isPattern, matcherOf, matches } from './glob.js';
import { type Rule, type RulesFor, rulesByServer } from './opencode-rules.js';

const fromOpenCode = (text: string): string =>
  text.replace(/\$?\{(env:|(?=file:))([^}]+)\}/g, '${$2}');
const toOpenCode = (text: string): string =>
  replaceReferences(text, (_whole, name) => `{env:${name}}`);

/** The rules under this key, followed by those of the default agent. */
function rulesUnder(document: JsonObject, key: string): RulesFor {
  const general = rulesByServer(document[key], document);
  const ofAgent = rulesByServer(valueAt(document, ['agent', 'build', key]), document);
  return (server) => [...general(server), ...ofAgent(server)];
}

/** The patterns of the rules that have one of these values. */
const having = (rules: Rule[], ...values: unknown[]): string[] =>
  rules.flatMap(({ pattern, value }) => (values.includes(value) ? pattern : []));

/** The last rule for all tools, and the exceptions after it. The last match wins. */
function split(rules: Rule[]): { all: unknown; later: Rule[] } {
  const last = rules.findLastIndex(({ pattern }) => pattern === '*');
  return { all: rules[last]?.value, later: rules.slice(last + 1) };
}

/**
 * The order of overlapping rules is not documented, so a restriction of single tools counts
 * wherever it stands.
 */
function rulesOf(tools: Rule[], permissions: Rule[]): ToolRules {
  const shown = split(tools);
  const permitted = split(permissions);
  const single = (patterns: string[]): string[] => patterns.filter((pattern) => pattern !== '*');
  const switchedOn = shown.all === false ? having(shown.later, true) : undefined;
  const allowed = permitted.all === 'deny' ? having(permitted.later, 'allow', 'ask') : undefined;
  const inBoth = switchedOn?.filter(matcherOf(allowed ?? ['*']));
  const ask = single(having(permissions, 'ask'));
  const isAsked = matcherOf(ask);
  const trusted = having(permitted.later, 'allow').filter(
    (tool) => !isPattern(tool) && !isAsked(tool),
  );
  return {
    allow: inBoth ?? allowed,
    deny: filled(single([...having(tools, false), ...having(permissions, 'deny')])),
    ask: permitted.all === 'ask' ? ['*'] : filled(ask),
    trusted: filled(trusted),
  };
}

function writeRules(document: JsonObject, { name, allow, deny = [], ask = [] }: Portable): void {
  /**
   * Deletes this server's rules that let one of `tools` through, since they could override the
   * restriction being written.
   */
  function revoke(field: string, permissive: unknown, tools: string[]): void {
    for (const { key, pattern, value } of rulesByServer(document[field], document)(name)) {
      const overlaps = tools.some((tool) => tool === '*' || matches(pattern, tool));
      if (value === permissive && overlaps && key.startsWith(`${name}_`)) {
        delete mapOf(document[field])[key];
      }
    }
  }
  revoke('tools', true, allow ? ['*'] : deny);
  if (allow) objectAt(document, 'tools')[`${name}_*`] = false;
  for (const tool of allow ?? deny) objectAt(document, 'tools')[`${name}_${tool}`] = Boolean(allow);

  if (ask.length > 0 && typeof document.permission === 'string') {
    document.permission = { '*': document.permission };
  }
  revoke('permission', 'allow', ask);
  const denied = having(rulesByServer(document.permission, document)(name), 'deny').filter(
    (pattern) => pattern !== '*',
  );
  const isDenied = matcherOf(denied);
  for (const tool of ask) {
    if (isDenied(tool)) continue;
    const permission = objectAt(document, 'permission');
    if (permission[`${name}_${tool}`] !== 'deny') permission[`${name}_${tool}`] = 'ask';
  }
}

export const opencode: Client = {
  id: 'opencode',
  holds: { connectionTimeout: true },
  container: 'mcp',
  path: /\/opencode\.jsonc?$/,
  files: ({ xdg, project }) =>
    [project, join(xdg, 'opencode')].flatMap((folder) => [
      join(folder, 'opencode.json'),
      join(folder, 'opencode.jsonc'),
    ]),
  recognises: (document) =>
    Object.values(mapOf(document.mcp)).some((entry) =>
      ['local', 'remote'].includes(own(entry, 'type') as string),
    ),
  read(document) {
    const toolsFor = rulesUnder(document, 'tools');
    const permissionsFor = rulesUnder(document, 'permission');
    return readEach(document.mcp, ({ timeout, ...entry }, name) => {
      const [command, ...args] = namesOf(entry.command) ?? [entry.command];
      return {
        ...readCommon({ ...entry, command, args, env: entry.environment }, fromOpenCode),
        connectionTimeoutMs: typeof timeout === 'number' ? timeout : undefined,
        ...rulesOf(toolsFor(name), permissionsFor(name)),
      };
    });
  },
  write(document, server, losses) {
    const { name, connectionTimeoutMs: timeout } = server;
    if (server.transport === 'sse') {
      losses.note('This client detects the transport, so "sse" is not written.');
    }
    const { command, args, env: environment, ...rest } = commonFields(server, toOpenCode);
    const fields = server.url
      ? { type: 'remote', ...rest }
      : { type: 'local', command: [command, ...(args as string[])], environment, ...rest };
    putServer(document, 'mcp', name, { ...fields, timeout }, ['environment']);
    writeRules(document, server);
  },
};
