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
} from './common.js';

export const kiro: Client = {
  id: 'kiro',
  container: 'mcpServers',
  path: /\/\.kiro\//,
  files: ({ home, project }) =>
    [project, home].map((folder) => join(folder, '.kiro', 'settings', 'mcp.json')),
  recognises: ({ mcpServers }) =>
    anyServer(mcpServers, 'autoApprove') && anyServer(mcpServers, 'disabledTools'),
  read: (document) =>
    readEach(
      document.mcpServers,
      (entry) => {
        const trusted = namesOf(entry.autoApprove);
        const deny = filled(namesOf(entry.disabledTools));
        return { ...readCommon(entry), deny, ask: trusted && ['*'], trusted };
      },
      ['autoApprove', 'disabledTools'],
    ),
  write(document, { ask, deny, cwd, ...server }, losses) {
    loseRules(server, losses);
    if (cwd) losses.note('This client has no cwd.');
    if (server.transport === 'sse') {
      losses.note('This client detects the transport, so "sse" is not written.');
    }
    const listed = valueAt(document, ['mcpServers', server.name, 'autoApprove']);
    putServer(document, 'mcpServers', server.name, {
      ...commonFields(server),
      autoApprove: stillTrusted(listed, ask, losses),
      disabledTools: filled(deny),
    });
  },
};
