import * as z from 'zod';
import { refused } from '../write/result.js';
import { patchConfig as write } from '../write/write.js';
import { defineBuilderTool, publishedAs } from './define.js';

export const patchConfig = defineBuilderTool({
  name: 'patch_config',
  description: "Change the agent's mcpServers with a JSON Patch.",
  annotations: { destructiveHint: true, openWorldHint: true },
  input: {
    operations: publishedAs(
      z.union(
        [z.string(), z.array(z.unknown())],
        'It must be an array of operations, or the JSON text of one',
      ),
      z.string().describe('A JSON array of RFC 6902 operations'),
    ),
    baseConfigHash: publishedAs(
      z.string('It is required; read_config gives it').nullable(),
      z.string().describe('From read_config, or from the last patch'),
    ),
    dryRun: z.boolean().optional().describe('Write nothing'),
  },
  async run({ operations, baseConfigHash, dryRun }, context) {
    const result = await write(context, operations, { baseHash: baseConfigHash, dryRun });
    if (!result.ok || context.results !== 'compact') return result;
    const { config: _, ...rest } = result;
    return rest as typeof result;
  },
  fail: refused,
});
