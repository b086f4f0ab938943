import * as z from 'zod';
import { toFaults } from '../../config/schema.js';
import type { Policy } from '../../context/policy.js';
import { PatchbayError } from '../../system/errors.js';
import { isUrlPattern } from './url-pattern.js';

const text = z.string().min(1);

const matcher = z.union(
  [
    z.strictObject({
      serverUrl: text.refine(isUrlPattern, 'It must be a URL such as https://*.example.com/*'),
    }),
    z.strictObject({ serverCommand: z.array(z.string()).min(1) }),
    z.strictObject({ serverName: text }),
    z.strictObject({ bundle: text }),
  ],
  'Each must have just one of serverUrl, serverCommand (a list), serverName and bundle',
);

const grants = {
  network: z.boolean().optional(),
  read: z.array(text).optional(),
  write: z.array(text).optional(),
};

const serverGrants = z.union([
  z.strictObject({ bundle: text, ...grants }),
  z.strictObject({ serverCommand: z.array(z.string()).min(1), ...grants }),
]);

const sandbox = z.union(
  [z.boolean(), z.strictObject({ ...grants, servers: z.array(serverGrants).optional() })],
  'It must be true, or have only network (true or false), read and write (lists of paths), ' +
    'and servers (a list of those, each with a bundle or a serverCommand)',
);

/** Strict, since a misspelt field would otherwise allow what it was meant to deny. */
export const policySchema = z.strictObject({
  allowedMcpServers: z.array(matcher).optional(),
  deniedMcpServers: z.array(matcher).optional(),
  deniedTools: z.array(text).optional(),
  requireApproval: z
    .union(
      [z.enum(['destructive', 'writes', 'all']), z.array(text)],
      'It must be "destructive", "writes", "all" or a list of tool names',
    )
    .optional(),
  consentToNewServers: z.boolean().optional(),
  pinTools: z.boolean().optional(),
  sandbox: sandbox.optional(),
});

export function parsePolicy(value: unknown, what = 'The policy'): Policy {
  const { data, error } = policySchema.safeParse(value);
  if (!error) return data;
  const faults = toFaults(error.issues.slice(0, 3), '', Object.keys(policySchema.shape));
  const reasons = faults.map(({ message }) => message).join(' ');
  throw new PatchbayError('policy_denied', `${what} is not valid, so it denies all. ${reasons}`, {
    hint: 'The operator must mend it.',
  });
}
