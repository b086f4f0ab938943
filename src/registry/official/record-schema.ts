import * as z from 'zod';

// Real records are looser than the registry's schema. So only the fields that we use are read, and
// an invalid optional field or list item is dropped without losing the rest of the record.
const text = z.string().max(2000).optional().catch(undefined);
const flag = z.boolean().optional().catch(undefined);
const listOf = <T extends z.ZodType>(item: T) =>
  z
    .array(z.unknown())
    .catch([])
    .transform((items) => items.slice(0, 100).flatMap((each) => item.safeParse(each).data ?? []));

const variable = z.object({ default: text, value: text, isSecret: flag, isRequired: flag });
const variables = z.record(z.string(), variable).catch({});
const input = variable.extend({
  name: text,
  type: text,
  valueHint: text,
  format: text,
  placeholder: text,
  choices: z.array(z.unknown()).optional().catch(undefined),
  variables,
});
export const recordSchema = z.object({
  name: z
    .string()
    .max(200)
    .regex(/^[a-zA-Z0-9.-]+\/[a-zA-Z0-9._-]+$/),
  version: z.string().catch(''),
  title: text,
  description: text,
  remotes: listOf(
    z.object({
      type: z.enum(['streamable-http', 'sse']),
      url: z
        .string()
        .max(2000)
        .regex(/^(https?:\/\/|\{)\S+$/),
      headers: listOf(input),
      variables,
    }),
  ),
  packages: listOf(
    z.object({
      registryType: z.string(),
      // A leading dash would make it an option of the launcher.
      identifier: z
        .string()
        .max(300)
        .regex(/^[\w@][\w@./:+-]*$/),
      version: text,
      // An invalid one drops the package, which must not come from the public registry instead.
      registryBaseUrl: z.string().max(2000).nullish(),
      transport: z.object({ type: z.literal('stdio') }).optional(),
      runtimeArguments: listOf(input),
      packageArguments: listOf(input),
      environmentVariables: listOf(input),
    }),
  ),
});

export type Server = z.output<typeof recordSchema>;
/** A header, an argument or an environment variable, as a record declares it. */
export type Input = z.output<typeof input>;
