import { join } from 'node:path';
import type { JsonObject } from '../../system/json.js';
import { own } from '../../system/json.js';
import type { Client } from './client.js';
import {
  commonFields,
  loseRules,
  mapOf,
  namesOf,
  putServer,
  readCommon,
  readEach,
  textsOf,
  typeOf,
} from './common.js';

/** Its `tools` are a list, or one text with commas. */
function toolsOf({ tools }: JsonObject): string[] | undefined {
  const names = typeof tools === 'string' ? (tools.match(/[^\s,]+/g) ?? []) : namesOf(tools);
  return names?.includes('*') ? undefined : names;
}

/** A value may be `$NAME`. A `$` in the midst of one is more likely part of a password. */
const withBraces = (text: string): string => text.replace(/^(\w+ )?\$([A-Za-z_]\w*)$/, '$1${$2}');

export const copilotCli: Client = {
  id: 'copilot-cli',
  holds: { variableDefaults: true },
  container: 'mcpServers',
  path: /\/\.copilot\//,
  files: ({ home, env }) => [join(env.COPILOT_HOME ?? join(home, '.copilot'), 'mcp-config.json')],
  recognises: (document) =>
    Object.values(mapOf(document.mcpServers)).some(
      (entry) => own(entry, 'type') === 'local' || Array.isArray(own(entry, 'tools')),
    ),
  read: (document) =>
    readEach(
      document.mcpServers,
      (entry) => {
        const type = entry.type === 'local' ? 'stdio' : entry.type;
        const [env, headers] = [entry.env, entry.headers].map((map) => textsOf(map, withBraces));
        return { ...readCommon({ ...entry, type, env, headers }), allow: toolsOf(entry) };
      },
      ['tools'],
    ),
  write(document, { allow, ...server }, losses) {
    loseRules(server, losses);
    const type = server.url ? typeOf(server) : 'local';
    const fields = { type, ...commonFields(server), tools: allow };
    // Some versions refuse an entry without the list.
    putServer(document, 'mcpServers', server.name, fields).tools ??= ['*'];
  },
};
