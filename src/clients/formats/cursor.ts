import { join } from 'node:path';
import { PrefixIndex } from '../../system/prefix-index.js';
import type { Client } from './client.js';
import {
  anyServer,
  commonFields,
  filled,
  loseRules,
  loseTransport,
  putServer,
  readCommon,
  readEach,
  toEnvColon,
  withoutCwd,
} from './common.js';

export const cursor: Client = {
  id: 'cursor',
  container: 'mcpServers',
  path: /\/\.cursor\//,
  files: ({ home, project }) =>
    [project, home].map((folder) => join(folder, '.cursor', 'mcp.json')),
  recognises: (document) => anyServer(document.mcpServers, 'envFile', 'auth'),
  beside: (folder, { home }) =>
    [folder, join(home, '.cursor')].map((each) => join(each, 'permissions.json')),
  read(document, { beside }) {
    // Cursor joins the project's list and the user's.
    const lists = beside.map(({ mcpAllowlist }) => mcpAllowlist).filter(Array.isArray);
    const allowed = filled(lists) && new PrefixIndex(lists.flat().map(String));
    const toolsOf = (server: string): string[] =>
      allowed?.startingWith(`${server}:`).map((item) => item.slice(server.length + 1)) ?? [];
    return readEach(document.mcpServers, (entry, name) => ({
      ...readCommon(entry),
      ask: allowed && ['*'],
      trusted: allowed && [name, '*'].flatMap(toolsOf),
    }));
  },
  write(document, given, losses) {
    const server = withoutCwd(given, losses);
    loseRules(server, losses);
    loseTransport(server, losses);
    putServer(document, 'mcpServers', server.name, commonFields(server, toEnvColon));
  },
};
