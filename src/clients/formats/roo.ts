import { join } from 'node:path';
import { valueAt } from '../../system/json.js';
import type { Client } from './client.js';
import {
  anyServer,
  commonFields,
  filled,
  loseRules,
  namesOf,
  putServer,
  readCommon,
  readEach,
  stillTrusted,
  toEnvColon,
  typeOf,
} from './common.js';

const STORAGE = join('Code', 'User', 'globalStorage', 'rooveterinaryinc.roo-cline');

export const roo: Client = {
  id: 'roo',
  container: 'mcpServers',
  path: /\/\.roo\/|\/rooveterinaryinc\./i,
  files: ({ appData, project }) => [
    join(project, '.roo', 'mcp.json'),
    join(appData, STORAGE, 'settings', 'mcp_settings.json'),
  ],
  recognises: (document) => anyServer(document.mcpServers, 'alwaysAllow', 'watchPaths'),
  read: (document) =>
    readEach(
      document.mcpServers,
      (entry) => {
        const trusted = namesOf(entry.alwaysAllow);
        const deny = filled(namesOf(entry.disabledTools));
        return { ...readCommon(entry), deny, ask: trusted && ['*'], trusted };
      },
      ['alwaysAllow', 'disabledTools'],
    ),
  write(document, { ask, deny, ...server }, losses) {
    loseRules(server, losses);
    const listed = valueAt(document, ['mcpServers', server.name, 'alwaysAllow']);
    putServer(document, 'mcpServers', server.name, {
      type: typeOf(server).replace('http', 'streamable-http'),
      ...commonFields(server, toEnvColon),
      alwaysAllow: stillTrusted(listed, ask, losses),
      disabledTools: filled(deny),
    });
  },
};
