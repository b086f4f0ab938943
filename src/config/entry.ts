// An entry of `mcpServers`: its one schema, from which its types and the REST API's come.

import * as z from 'zod';
import { OAUTH_TYPE, REMOTE_KINDS } from './credential-kinds.js';
import { plainHeaderFault } from './plain-headers.js';
import { fillTemplate, refersOnlyInPathOrQuery } from './url-template.js';

/** n8n's ways to authenticate, and the type of credential that each takes. */
export const CREDENTIAL_TYPES: Readonly<Record<string, string>> = Object.fromEntries(
  REMOTE_KINDS.map(({ authentication, type }) => [authentication, type]),
);

const AUTHENTICATIONS = ['none', ...Object.keys(CREDENTIAL_TYPES)];
const HTTP_URL = /^https?:\/\/[^\s\p{Cc}]+$/iu;

const toolName = z.string().min(1);
const noNul = z.string().refine((text) => !text.includes('\0'), 'It cannot hold a NUL character');
const credential = z.string().min(1).optional();

const name = z
  .string()
  .min(1)
  .max(64)
  .refine(
    (text) => /\S/.test(text) && !/[\p{Cc}\p{Cf}]/u.test(text),
    'It cannot be blank or hold control characters',
  )
  .describe('Unique; prefixes the tools. Prefer letters, digits, _ and -');

const common = {
  description: z.string().max(512).optional(),
  toolFilter: z
    .strictObject({ mode: z.enum(['allow', 'exclude']), tools: z.array(toolName).default([]) })
    .optional()
    .describe('Without it, every tool is visible'),
  approval: z
    .discriminatedUnion('mode', [
      z.strictObject({ mode: z.literal('global') }),
      z.strictObject({ mode: z.literal('selected'), tools: z.array(toolName).min(1) }),
    ])
    .optional()
    .describe('Tools that a person must approve on each call'),
  hide: z.array(z.enum(['instructions', 'prompts', 'resources'])).optional(),
  metadata: z
    .looseObject({ nodeTypeName: z.string().optional() })
    .optional()
    .describe('Only as the search result gave it'),
  connectionTimeoutMs: z.int().min(1).max(120_000).optional(),
};

const plainHeaders = z.record(z.string(), z.string()).superRefine((headers, context) => {
  const seen = new Set<string>();
  for (const [header, value] of Object.entries(headers)) {
    const twice = seen.has(header.toLowerCase()) ? 'It is given twice' : undefined;
    const message = twice ?? plainHeaderFault(header, value);
    if (message) context.addIssue({ code: z.ZodIssueCode.custom, path: [header], message });
    seen.add(header.toLowerCase());
  }
});

const remoteEntry = z.strictObject({
  name,
  transport: z.enum(['streamableHttp', 'sse']).default('streamableHttp'),
  url: z
    .string()
    .refine(
      (url) => HTTP_URL.test(url) && URL.canParse(url),
      'It must be an http(s) URL, such as https://host/mcp',
    )
    .refine(
      (url) => !/\{[\w.-]+\}/.test(fillTemplate(url, () => '')),
      'It still holds a {placeholder}; fill that in',
    )
    .refine(refersOnlyInPathOrQuery, 'A ${NAME} can stand only in its path or query'),
  authentication: z
    .union([z.enum(AUTHENTICATIONS), z.string().regex(OAUTH_TYPE)], {
      error: `It must be ${AUTHENTICATIONS.join(', ')} or a type that search gave`,
    })
    .optional()
    .describe("Follows from the credential's type when left out"),
  credential: credential.describe('An id from ask_credential'),
  headers: plainHeaders.optional().describe('No secrets'),
  ...common,
});

const bundleEntry = z.strictObject({
  name,
  transport: z.literal('bundle'),
  bundle: z.string().regex(/^(?!\.)[^/\\\0]+$/, 'It must be the name of a bundle, never a path'),
  credential,
  ...common,
});

const stdioEntry = z.strictObject({
  name,
  transport: z.literal('stdio'),
  command: noNul.min(1),
  args: z.array(noNul).optional(),
  env: z
    .record(z.string().regex(/^[^=\0]+$/), noNul)
    .optional()
    .describe('Values may hold ${VAR}. Secrets belong in a credential'),
  expand: z.boolean().optional().describe('Fills ${VAR} in args too'),
  cwd: noNul.min(1).optional(),
  credential,
  ...common,
});

export const ENTRY_SCHEMAS = { remote: remoteEntry, bundle: bundleEntry, stdio: stdioEntry };

export type RemoteEntry = z.output<typeof remoteEntry>;
export type BundleEntry = z.output<typeof bundleEntry>;
export type StdioEntry = z.output<typeof stdioEntry>;
export type ServerEntry = RemoteEntry | BundleEntry | StdioEntry;
/** An entry as it may be written, with the defaults left out. */
export type ServerInput = z.input<(typeof ENTRY_SCHEMAS)[keyof typeof ENTRY_SCHEMAS]>;

export function isRemote(entry: ServerEntry): entry is RemoteEntry {
  return entry.transport === 'streamableHttp' || entry.transport === 'sse';
}

export function onSameOrigin(a: ServerEntry, b: ServerEntry | undefined): boolean {
  if (!b || !isRemote(a) || !isRemote(b)) return false;
  return new URL(a.url).origin === new URL(b.url).origin;
}

/** In an entry, in place of an id: whoever runs the agent uses their own credential. */
export const EACH_USER = '@user';
