import { maskSecrets } from '../config/mask.js';
import { configHash, NOT_AN_ARRAY } from '../config/servers.js';
import type { Warning } from '../system/errors.js';
import { refused } from '../write/result.js';
import { defineBuilderTool } from './define.js';

export const readConfig = defineBuilderTool({
  name: 'read_config',
  description:
    "Read the agent's config, with secrets masked, and the hash that patch_config needs.",
  annotations: { readOnlyHint: true },
  input: {},
  async run(_input, context) {
    const config = (await context.config.read()) ?? {};
    const malformed = config.mcpServers != null && !Array.isArray(config.mcpServers);
    const warnings: Warning[] | undefined = malformed
      ? [{ code: 'not_an_array', path: '/mcpServers', message: NOT_AN_ARRAY }]
      : undefined;
    return {
      ok: true as const,
      config: maskSecrets(config),
      configHash: configHash(config),
      ...(warnings && { warnings }),
    };
  },
  fail: refused,
});
