import { join } from 'node:path';
import { isObject, type JsonObject, own } from '../../system/json.js';
import type { Client } from './client.js';
import {
  anyServer,
  commonFields,
  filled,
  loseRules,
  mapOf,
  namesOf,
  putServer,
  readCommon,
  readEach,
} from './common.js';

/** The tools of this server that the settings' rules of one kind name. */
function ruled(settings: JsonObject[], kind: string, server: string): string[] | undefined {
  const prefix = `mcp__${server}`;
  const rules = settings.flatMap((each) => namesOf(own(each.permissions, kind)) ?? []);
  return filled(
    rules.flatMap((rule) =>
      rule === prefix ? '*' : rule.startsWith(`${prefix}__`) ? rule.slice(prefix.length + 2) : [],
    ),
  );
}

export const claudeCode: Client = {
  id: 'claude-code',
  holds: { variableDefaults: true },
  container: 'mcpServers',
  path: /\/(\.mcp|\.claude|managed-mcp)\.json$/,
  files: ({ home, project, env }) => [
    join(project, '.mcp.json'),
    join(env.CLAUDE_CONFIG_DIR ?? home, '.claude.json'),
  ],
  recognises: (document) =>
    isObject(document.projects) || anyServer(document.mcpServers, 'headersHelper', 'alwaysLoad'),
  beside: (folder, { home, project, env }) => [
    ...['settings.json', 'settings.local.json'].map((name) =>
      join(folder === home ? project : folder, '.claude', name),
    ),
    join(env.CLAUDE_CONFIG_DIR ?? join(home, '.claude'), 'settings.json'),
    join(env.CLAUDE_CONFIG_DIR ?? home, '.claude.json'),
  ],
  read(document, { beside, places }) {
    const local = mapOf(own(document.projects, places.project));
    const off = [
      local,
      ...beside,
      ...beside.map(({ projects }) => mapOf(own(projects, places.project))),
    ].flatMap((each) =>
      [each.disabledMcpServers, each.disabledMcpjsonServers].flatMap((list) => namesOf(list) ?? []),
    );
    const servers = { ...mapOf(document.mcpServers), ...mapOf(local.mcpServers) };
    const elsewhere = Object.entries(mapOf(document.projects)).filter(
      ([path]) => path !== places.project,
    );
    return [
      ...readEach(servers, (entry, name) => ({
        ...readCommon({ ...entry, disabled: entry.disabled || off.includes(name) }),
        deny: ruled(beside, 'deny', name),
        ask: ruled(beside, 'ask', name),
      })),
      ...elsewhere.flatMap(([path, project]) =>
        readEach(own(project, 'mcpServers'), () => ({
          skip: `It belongs to the project ${path}. Import from that folder.`,
        })),
      ),
    ];
  },
  write(document, { cwd, ...server }, losses) {
    loseRules(server, losses);
    if (cwd) losses.note('This client has no cwd.');
    if (['workspace', 'claude-in-chrome', 'computer-use'].includes(server.name))
      return losses.skip('This client reserves that name. Rename the server.');
    const type = !server.url ? 'stdio' : server.transport === 'sse' ? 'sse' : 'http';
    putServer(document, 'mcpServers', server.name.replace(/[^\w-]+/g, '_'), {
      type,
      ...commonFields(server),
    });
  },
};
