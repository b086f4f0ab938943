import * as z from 'zod';
import { configHash, NOT_AN_ARRAY } from '../config/servers.js';
import type { Warning } from '../system/errors.js';
import { maskSecrets } from '../system/mask.js';
import { refused } from '../write/result.js';
import { partOf } from './config-outline.js';
import { defineBuilderTool, publishedAs } from './define.js';

export const readConfig = defineBuilderTool({
  name: 'read_config',
  description:
    "Read the agent's config, with secrets masked, and the hash that patch_config needs.",
  annotations: { readOnlyHint: true },
  input: {
    path: z.string().max(1000).optional().describe('A JSON Pointer, to read one part'),
    cursor: publishedAs(z.string().regex(/^\d{1,9}$/), z.string()).optional(),
  },
  async run(input, context) {
    const config = (await context.config.read()) ?? {};
    const malformed = config.mcpServers != null && !Array.isArray(config.mcpServers);
    const warnings: Warning[] | undefined = malformed
      ? [{ code: 'not_an_array', path: '/mcpServers', message: NOT_AN_ARRAY }]
      : undefined;
    return {
      ok: true as const,
      ...partOf(maskSecrets(config), input, context.results === 'compact'),
      configHash: configHash(config),
      ...(warnings && { warnings }),
    };
  },
  fail: refused,
});
