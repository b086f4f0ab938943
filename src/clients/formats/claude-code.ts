import { join } from 'node:path';
import { isObject, type JsonObject, own } from '../../system/json.js';
import { PrefixIndex } from '../../system/prefix-index.js';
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
  typeOf,
} from './common.js';

/** The rules that the settings list under `permissions.deny` or `permissions.ask`. */
function rulesUnder(settings: JsonObject[], kind: string): PrefixIndex {
  return new PrefixIndex(settings.flatMap((each) => namesOf(own(each.permissions, kind)) ?? []));
}

/** The tools of this server that the rules name. */
function toolsIn(rules: PrefixIndex, server: string): string[] | undefined {
  const prefix = `mcp__${server}`;
  const tools: string[] = [];
  for (const rule of rules.startingWith(prefix)) {
    if (rule === prefix) tools.push('*');
    else if (rule.startsWith(`${prefix}__`)) tools.push(rule.slice(`${prefix}__`.length));
  }
  return filled(tools);
}

function disabledIn({ disabledMcpServers, disabledMcpjsonServers }: JsonObject): string[] {
  return [...(namesOf(disabledMcpServers) ?? []), ...(namesOf(disabledMcpjsonServers) ?? [])];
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
    const projectSettings = beside.map(({ projects }) => mapOf(own(projects, places.project)));
    const off = new Set([local, ...beside, ...projectSettings].flatMap(disabledIn));
    const servers = { ...mapOf(document.mcpServers), ...mapOf(local.mcpServers) };
    const elsewhere = Object.entries(mapOf(document.projects)).filter(
      ([path]) => path !== places.project,
    );
    const denied = rulesUnder(beside, 'deny');
    const asked = rulesUnder(beside, 'ask');
    return [
      ...readEach(servers, (entry, name) => ({
        ...readCommon({ ...entry, disabled: entry.disabled || off.has(name) }),
        deny: toolsIn(denied, name),
        ask: toolsIn(asked, name),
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
    if (['workspace', 'claude-in-chrome', 'computer-use'].includes(server.name)) {
      return losses.skip('This client reserves that name. Rename the server.');
    }
    const name = server.name.replace(/[^\w-]+/g, '_');
    putServer(document, 'mcpServers', name, { type: typeOf(server), ...commonFields(server) });
  },
};
