import * as z from 'zod';
import type { ResultCode } from '../system/codes.js';
import { isObject, type JsonObject, toPointer } from '../system/json.js';
import { cleanText, offerNearest, quote } from '../system/text.js';
import { OAUTH_TYPE, REMOTE_KINDS } from './credential-kinds.js';
import { isRemote, type ServerEntry } from './entry.js';
import { plainHeaderFault } from './plain-headers.js';
import { fillTemplate, isTemplate, refersOnlyInPathOrQuery } from './url-template.js';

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

export type AgentConfig = JsonObject;

/** A zod 3 or zod 4 schema, as far as it is used here. */
export interface AgentSchema {
  safeParse(value: unknown): {
    success: boolean;
    error?: { issues: readonly { path: readonly PropertyKey[]; message: string }[] };
  };
}

export interface Fault {
  /** A JSON Pointer. */
  path: string;
  code: ResultCode;
  message: string;
}

const MAX_PROBLEM_CHARS = 200;
/** With more unknown fields than this, they are no typos, and comparing each would be slow. */
const MOST_TYPOS = 20;
// Nobody reads more, and each message takes time to make safe.
const MOST_UNKNOWN_FIELDS = 100;

const FIELD_HINTS = new Map([
  ['headers', 'Only a remote server takes headers.'],
  ['type', 'Use "transport".'],
  ['command', 'A command needs "transport": "stdio".'],
  ['bundle', 'A bundle needs "transport": "bundle".'],
]);

/**
 * Zod's findings as faults. They name paths and keys, and never repeat a value, which may be a
 * secret.
 */
export function toFaults(
  issues: readonly z.core.$ZodIssue[],
  base = '',
  fields: readonly string[] = [],
): Fault[] {
  return issues.flatMap((issue): Fault[] => {
    const path = base + toPointer(issue.path);
    if (issue.code === 'unrecognized_keys') {
      // Only the entry's own fields are known here, so a nested key gets no suggestion.
      const suggests = issue.path.length === 0 && issue.keys.length <= MOST_TYPOS;
      return issue.keys.slice(0, MOST_UNKNOWN_FIELDS).map((key) => {
        const nearest = suggests ? offerNearest(key, fields) : '';
        const hint = FIELD_HINTS.get(key) ?? `Remove it.${nearest}`;
        return {
          path: path + toPointer([key]),
          code: 'unknown_field',
          message: `${quote(key)} is not a field here. ${hint}`,
        };
      });
    }
    const field = issue.path.findLast((key) => typeof key === 'string');
    const problem = /received undefined$/.test(issue.message) ? 'It is required' : issue.message;
    const subject = field ? `${quote(field)}: ` : '';
    const message = `${subject}${cleanText(problem, MAX_PROBLEM_CHARS)}.`;
    return [{ path, code: 'invalid_value', message }];
  });
}

/** Checks one entry of `mcpServers`. `base` is the entry's own pointer. */
export function parseEntry(value: unknown, base = ''): { entry?: ServerEntry; faults: Fault[] } {
  const refuse = (path: string, code: ResultCode, message: string) => ({
    faults: [{ path: base + path, code, message }],
  });
  if (!isObject(value)) {
    return refuse('', 'invalid_value', 'A server must be an object with a name.');
  }
  const { transport = 'streamableHttp' } = value;
  if (
    transport !== 'streamableHttp' &&
    transport !== 'sse' &&
    transport !== 'bundle' &&
    transport !== 'stdio'
  ) {
    return refuse(
      '/transport',
      'invalid_value',
      '"transport" must be streamableHttp, sse, bundle or stdio.',
    );
  }
  const schema =
    transport === 'bundle' || transport === 'stdio' ? ENTRY_SCHEMAS[transport] : remoteEntry;
  const { data, error } = schema.safeParse(value);
  const entry: ServerEntry | undefined = data;
  if (!entry) return { faults: toFaults(error?.issues ?? [], base, Object.keys(schema.shape)) };
  if (isRemote(entry) && isTemplate(entry.url) && (entry.authentication ?? 'none') !== 'none') {
    const message = 'A URL with ${NAME} takes an environment credential. Leave this out.';
    return refuse('/authentication', 'invalid_value', message);
  }
  if (isRemote(entry) && (entry.authentication ?? 'none') !== 'none' && !entry.credential) {
    const way = quote(entry.authentication);
    const message = `${way} needs a credential. Give the id of one.`;
    return refuse('/credential', 'credential_required', message);
  }
  return { entry, faults: [] };
}
