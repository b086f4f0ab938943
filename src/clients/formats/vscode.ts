import { join } from 'node:path';
import { isObject, own } from '../../system/json.js';
import { variableName } from './bridge.js';
import type { Client } from './client.js';
import {
  commonFields,
  fromEnvColon,
  loseRules,
  putServer,
  readCommon,
  readEach,
  toEnvColon,
} from './common.js';

/** The editor keeps the answers to its prompts to itself, so each becomes a variable. */
const variables = (text: string): string =>
  fromEnvColon(text).replace(/\$\{input:([^}]+)\}/g, (_, id) => `\${${variableName(id)}}`);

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
  read: (document) =>
    readEach(
      document.servers ?? own(document.mcp, 'servers') ?? document['mcp.servers'],
      (entry) => {
        const server = readCommon(entry, variables);
        const prompts = [...JSON.stringify(entry).matchAll(/\$\{input:([^}]+)\}/g)].map(
          ([, id = '']) => variableName(id),
        );
        const notes = [...new Set(prompts)].map(
          (name) => `VS Code prompted for a value that is not in the file. Set ${name} to it.`,
        );
        return { ...server, notes: [...(server.notes ?? []), ...notes] };
      },
    ),
  write(document, server, losses) {
    loseRules(server, losses);
    const type = !server.url ? 'stdio' : server.transport === 'sse' ? 'sse' : 'http';
    putServer(document, 'servers', server.name, { type, ...commonFields(server, toEnvColon) });
  },
};
