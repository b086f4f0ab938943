import { join } from 'node:path';
import type { Client } from './client.js';
import {
  anyServer,
  commonFields,
  fromEnvColon,
  loseRules,
  mapOf,
  namesOf,
  putServer,
  readCommon,
  readEach,
  toEnvColon,
} from './common.js';

const FILE = join('settings', 'cline_mcp_settings.json');

export const cline: Client = {
  id: 'cline',
  container: 'mcpServers',
  path: /cline_mcp_settings/,
  files: ({ home, appData, env }) => [
    join(appData, 'Code', 'User', 'globalStorage', 'saoudrizwan.claude-dev', FILE),
    join(env.CLINE_DIR ?? join(home, '.cline'), 'data', FILE),
  ],
  recognises: (document) =>
    anyServer(document.mcpServers, 'autoApprove', 'transportType', 'remoteConfigured'),
  read: (document) =>
    readEach(document.mcpServers, (outer) => {
      const entry = { ...outer, ...mapOf(outer.transport) };
      const trusted = namesOf(entry.autoApprove ?? entry.alwaysAllow);
      // Unlike the other clients, Cline takes a URL without a type for SSE.
      const type = entry.type ?? entry.transportType ?? (entry.command ? 'stdio' : 'sse');
      return { ...readCommon({ ...entry, type }, fromEnvColon), ask: trusted && ['*'], trusted };
    }),
  write(document, { ask, ...server }, losses) {
    loseRules(server, losses);
    if (ask && !ask.includes('*')) {
      losses.note('This client lists the tools that need no approval, so it will ask for all.');
    }
    const type = server.url ? (server.transport ?? 'streamableHttp') : 'stdio';
    const fields = { type, ...commonFields(server, toEnvColon), autoApprove: ask && [] };
    putServer(document, 'mcpServers', server.name, fields, ['transport', 'transportType']);
  },
};
