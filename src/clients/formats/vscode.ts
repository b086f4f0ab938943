import { join } from 'node:path';
import { isObject, own } from '../../system/json.js';
import type { Client } from './client.js';
import {
  commonFields,
  loseRules,
  putServer,
  readCommon,
  readEach,
  toEnvColon,
  typeOf,
} from './common.js';

export const vscode: Client = {
  id: 'vscode',
  container: 'servers',
  path: /\/\.vscode(-server)?\/|\/Code( - Insiders)?\/User\/(?!globalStorage)/,
  files: ({ appData, project }) => [
    join(project, '.vscode', 'mcp.json'),
    join(appData, 'Code', 'User', 'mcp.json'),
  ],
  recognises: (document) =>
    [document.servers, own(document.mcp, 'servers'), document['mcp.servers']].some(isObject),
  read(document) {
    const servers = document.servers ?? own(document.mcp, 'servers') ?? document['mcp.servers'];
    return readEach(servers, (entry) => readCommon(entry));
  },
  write(document, server, losses) {
    loseRules(server, losses);
    const type = typeOf(server);
    putServer(document, 'servers', server.name, { type, ...commonFields(server, toEnvColon) });
  },
};
