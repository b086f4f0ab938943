import { join } from 'node:path';
import { isObject, type JsonObject, own, valueAt } from '../../system/json.js';
import { toBridge } from './bridge.js';
import type { Client, ToolRules } from './client.js';
import {
  commonFields,
  filled,
  mapOf,
  objectAt,
  putServer,
  readCommon,
  readEach,
  withoutReferences,
} from './common.js';

function rulesOf({ agent }: JsonObject, server: string): ToolRules {
  const permissions = mapOf(own(agent, 'tool_permissions'));
  const prefix = `mcp:${server}:`;
  const set = (mode: string): string[] =>
    Object.entries(mapOf(permissions.tools)).flatMap(([key, rule]) =>
      key.startsWith(prefix) && own(rule, 'default') === mode ? key.slice(prefix.length) : [],
    );
  const profile = valueAt(agent, ['profiles', String(own(agent, 'default_profile') ?? 'write')]);
  const switches = mapOf(valueAt(profile, ['context_servers', server, 'tools']));
  const switched = (on: boolean): string[] =>
    Object.keys(switches).filter((tool) => switches[tool] === on);
  const byProfile =
    own(profile, 'enable_all_context_servers') === false ? switched(true) : undefined;
  return {
    allow: permissions.default === 'deny' ? [...set('allow'), ...set('confirm')] : byProfile,
    deny: filled([...set('deny'), ...switched(false)]),
    ask: permissions.default === 'confirm' ? ['*'] : filled(set('confirm')),
    trusted: filled(set('allow')),
  };
}

export const zed: Client = {
  id: 'zed',
  container: 'context_servers',
  path: /\/\.?zed\/settings\.json$/i,
  files: ({ xdg, appData, project, platform }) =>
    [join(project, '.zed'), platform === 'win32' ? join(appData, 'Zed') : join(xdg, 'zed')].map(
      (folder) => join(folder, 'settings.json'),
    ),
  recognises: (document) => isObject(document.context_servers),
  read: (document) =>
    readEach(document.context_servers, (entry, name) => {
      const older = isObject(entry.command)
        ? { ...entry.command, command: entry.command.path }
        : {};
      const extension =
        !entry.command && !entry.url ? { skip: 'It is an extension, with no command or URL.' } : {};
      return {
        ...readCommon({ ...entry, ...older, type: entry.url ? 'http' : 'stdio' }),
        ...extension,
        ...rulesOf(document, name),
      };
    }),
  write(document, given, losses) {
    const { name, allow, deny = [], ask = [] } = given;
    // Zed speaks no SSE and expands no variables. The bridge does both.
    const bridged = given.transport === 'sse' || filled(given.headers);
    const { cwd, ...server } = bridged
      ? toBridge({ ...given, deny: [] }, losses)
      : withoutReferences(given, losses);
    if (cwd) losses.note('This client has no cwd.');
    if (allow) losses.widens('filter');
    if (ask.includes('*')) losses.widens('approval');
    putServer(document, 'context_servers', name, commonFields(server));
    const permit = (tool: string, mode: string): void => {
      const rule = objectAt(document, 'agent', 'tool_permissions', 'tools', `mcp:${name}:${tool}`);
      if (rule.default !== 'deny') rule.default = mode;
    };
    for (const tool of ask.filter((each) => each !== '*')) permit(tool, 'confirm');
    for (const tool of deny) permit(tool, 'deny');
  },
};
