import * as z from 'zod';
import { policySchema } from '../../policy/operator/schema.js';

export const FORMAT = 1;

const paths = (description: string) => z.array(z.string().min(1)).describe(description).optional();

/** Strict, since a misspelt `policy` would otherwise allow everything. */
export const projectSchema = z
  .strictObject({
    $schema: z.string().optional(),
    format: z.literal(FORMAT, `It must be the number ${FORMAT}`),
    agents: paths('The agent files. Commands use the first. Default: agent.json.'),
    bundles: paths('Folders of script bundles.'),
    catalogs: paths("The team's own lists of servers."),
    policy: policySchema.describe('Which servers and tools are allowed.').optional(),
    clients: z.array(z.string().min(1)).describe('The MCP clients that sync writes to.').optional(),
    direct: z
      .array(z.string().min(1))
      .describe('Servers that clients reach themselves, without the safeguards of patchbay.')
      .optional(),
    ejected: z.array(z.string().min(1)).describe('Servers that sync leaves alone.').optional(),
  })
  .meta({ title: 'patchbay.json', description: 'Paths are relative, and stay in the project.' });

/** The build writes this to `dist/patchbay.schema.json`. */
export const projectJsonSchema = (): object => z.toJSONSchema(projectSchema, { target: 'draft-7' });
