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

/** A server's name as Gemini keeps it in its switches. */
const idOf = (name: string): string => name.trim().toLowerCase();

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
    [folder, join(home, '.gemini')].flatMap((each) => [
      join(each, 'mcp-server-enablement.json'),
      join(each, 'settings.json'),
    ]),
  read: (document, { beside }) => {
    const lists = (key: string): Set<string>[] =>
      [document, ...beside].flatMap(({ mcp }) => {
        // An empty `allowed` blocks nothing.
        const names = filled(namesOf(own(mcp, key)));
        return names ? [new Set(names.map(idOf))] : [];
      });
    const [excluded, allowed] = [lists('excluded'), lists('allowed')];
    return readEach(
      document.mcpServers,
      (entry, name) => {
        const id = idOf(name);
        const disabled =
          excluded.some((list) => list.has(id)) ||
          allowed.some((list) => !list.has(id)) ||
          beside.some(
            (switches) => own(own(switches, id) ?? own(switches, name), 'enabled') === false,
          );
        const http = entry.httpUrl ? { url: entry.httpUrl, type: 'http' } : {};
        return {
          ...readCommon({ ...entry, ...http, disabled: entry.disabled || disabled }, variables),
          allow: namesOf(entry.includeTools)?.map((tool) => tool.replace(/^([^(]*)\(.*\)$/, '$1')),
          deny: filled(namesOf(entry.excludeTools)),
          ask: entry.trust === false ? ['*'] : undefined,
        };
      },
      ['httpUrl', 'includeTools', 'excludeTools', 'trust'],
    );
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
