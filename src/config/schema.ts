import type * as z from 'zod';
import type { ResultCode } from '../system/codes.js';
import { isObject, type JsonObject, toPointer } from '../system/json.js';
import { cleanText, offerNearest, quote } from '../system/text.js';
import { ENTRY_SCHEMAS, isRemote, type ServerEntry } from './entry.js';
import { isTemplate } from './url-template.js';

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
    transport === 'bundle' || transport === 'stdio'
      ? ENTRY_SCHEMAS[transport]
      : ENTRY_SCHEMAS.remote;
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
