import { join } from 'node:path';
import { toBridge } from './bridge.js';
import type { Client } from './client.js';
import {
  commonFields,
  loseRules,
  putServer,
  readCommon,
  readEach,
  withoutReferences,
} from './common.js';

const FILE = join('Claude', 'claude_desktop_config.json');

export const claudeDesktop: Client = {
  id: 'claude-desktop',
  literalAddress: true,
  container: 'mcpServers',
  path: /claude_desktop_config/,
  files: ({ appData, env }) => [
    // The packaged Windows build reads this one, even when the other exists.
    ...(env.LOCALAPPDATA
      ? [join(env.LOCALAPPDATA, 'Packages', 'Claude_pzs8sxrjxfjjc', 'LocalCache', 'Roaming', FILE)]
      : []),
    join(appData, FILE),
  ],
  read: (document) => readEach(document.mcpServers, (entry) => readCommon(entry)),
  write(document, given, losses) {
    // An entry with a URL makes some versions reject the whole file.
    const server = given.url ? toBridge(given, losses) : withoutReferences(given, losses);
    loseRules(server, losses);
    putServer(document, 'mcpServers', server.name, commonFields(server));
  },
};
