import { join } from 'node:path';
import { isObject, type JsonObject, own } from '../../system/json.js';
import { variableName } from './bridge.js';
import type { Client, Portable } from './client.js';
import {
  commonFields,
  fromEnvColon,
  loseRules,
  putServer,
  readCommon,
  readEach,
  toEnvColon,
  typeOf,
} from './common.js';

/** A value for which VS Code prompts the user. */
const PROMPT = /\$\{input:([^{}]+)\}/g;

/** The answers to prompts are not in the file, so each prompt becomes a variable. */
const variables = (text: string): string =>
  fromEnvColon(text).replace(PROMPT, (_, id) => `\${${variableName(id)}}`);

function readEntry(entry: JsonObject): Omit<Portable, 'name'> {
  const server = readCommon(entry, variables);
  const prompts = [...JSON.stringify(entry).matchAll(PROMPT)];
  const names = new Set(prompts.map(([, id = '']) => variableName(id)));
  const notes = [...names].map(
    (name) => `VS Code prompted for a value that is not in the file. Set ${name} to it.`,
  );
  return { ...server, notes: [...(server.notes ?? []), ...notes] };
}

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
    return readEach(servers, readEntry);
  },
  write(document, server, losses) {
    loseRules(server, losses);
    const type = typeOf(server);
    putServer(document, 'servers', server.name, { type, ...commonFields(server, toEnvColon) });
  },
};
