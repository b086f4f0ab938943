import { join } from 'node:path';
import { own } from '../../system/json.js';
import type { Client } from './client.js';
import {
  anyServer,
  commonFields,
  filled,
  namesOf,
  putServer,
  readCommon,
  readEach,
} from './common.js';

const variables = (text: string): string => text.replace(/\$([A-Za-z_]\w*)/g, '${$1}');

export const gemini: Client = {
  id: 'gemini',
  holds: { variableDefaults: true },
  container: 'mcpServers',
  path: /\/(\.gemini|gemini-cli|GeminiCli)\//,
  files: ({ home, project }) =>
    [project, home].map((folder) => join(folder, '.gemini', 'settings.json')),
  recognises: (document) =>
    anyServer(document.mcpServers, 'httpUrl', 'includeTools', 'excludeTools', 'trust'),
  beside: (folder, { home }) =>
    [folder, join(home, '.gemini')].map((each) => join(each, 'mcp-server-enablement.json')),
  read: (document, { beside }) => {
    const excluded = new Set(namesOf(own(document.mcp, 'excluded')));
    const listed = namesOf(own(document.mcp, 'allowed'));
    const allowed = listed && new Set(listed);
    return readEach(document.mcpServers, (entry, name) => {
      const disabled =
        excluded.has(name) ||
        allowed?.has(name) === false ||
        beside.some((switches) => own(own(switches, name), 'enabled') === false);
      const http = entry.httpUrl ? { url: entry.httpUrl, type: 'http' } : {};
      return {
        ...readCommon({ ...entry, ...http, disabled: entry.disabled || disabled }, variables),
        allow: namesOf(entry.includeTools)?.map((tool) => tool.replace(/^([^(]*)\(.*\)$/, '$1')),
        deny: filled(namesOf(entry.excludeTools)),
        ask: entry.trust === false ? ['*'] : undefined,
      };
    });
  },
  write(document, server, losses) {
    const { name, url, transport, allow, deny, ask } = server;
    if (ask && !ask.includes('*')) {
      losses.note('This client asks for all tools or for none, so it will ask for all.');
    }
    if (Object.values(server.env ?? {}).some((value) => /\$[A-Za-z_]/.test(value))) {
      losses.note('This client takes $word in a value for a variable.');
    }
    const type = url && (transport === 'sse' ? 'sse' : 'http');
    const rules = { includeTools: allow, excludeTools: filled(deny), trust: ask && false };
    const fields = { type, ...commonFields(server), ...rules };
    putServer(document, 'mcpServers', name, fields, ['httpUrl']);
  },
};
