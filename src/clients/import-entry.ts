// From a portable server to an entry, and the secret that goes with it.

import type { ServerEntry } from '../config/entry.js';
import { looksSecret, secretsIn } from '../config/mask.js';
import { requireEntry } from '../config/servers.js';
import { ENVIRONMENT, type Value } from '../credentials/secret.js';
import { hasReference, REFERENCE } from '../system/environment.js';
import { invalidInput } from '../system/errors.js';
import { compact } from '../system/json.js';
import { quote } from '../system/text.js';
import type { Portable, ToolRules } from './formats/client.js';
import { filled } from './formats/common.js';
import { isPattern, matches } from './formats/glob.js';

export interface Converted {
  entry: ServerEntry;
  /** To be stored in the vault. */
  secret?: { type: string; value: unknown };
  notes: string[];
}

const LONGEST_TIMEOUT_MS = 120_000;

function headerValue(name: string, text: string): Value {
  if (!hasReference(text)) return text;
  const [, prefix, env] = /^([^$]*)\$\{(\w+)(?::-[^}]*)?\}$/.exec(text.trim()) ?? [];
  if (env) return compact({ env, prefix: prefix || undefined });
  throw invalidInput(
    `Its header ${name} is built from variables in a way that a credential cannot hold.`,
    'Put the whole value in one variable.',
  );
}

/** A secret beside a reference can go neither into the vault nor into the config. */
function withoutInlineSecret(name: string, value: string, notes: string[]): string {
  if (!looksSecret(name) || !hasReference(value) || value.includes('://')) return value;
  if (value.replace(REFERENCE, '').replace(/^\w+ $/, '')) {
    throw invalidInput(
      `Its ${name} mixes text with a variable.`,
      'Make it one or the other. In some clients, a $ starts a variable.',
    );
  }
  const bare = value.replace(REFERENCE, (whole, variable, fallback) =>
    fallback ? `\${${variable}}` : whole,
  );
  if (bare !== value) notes.push(`The default of ${name} may be a secret, and was left out.`);
  return bare;
}

function headerSecret(headers: Record<string, string>): Converted['secret'] {
  const list = Object.entries(headers).map(([name, value]) => ({
    name,
    value: headerValue(name, value),
  }));
  const [first] = list;
  if (!first || list.length > 1) return first && { type: 'httpMultipleHeadersAuth', value: list };
  const token = /^authorization$/i.test(first.name)
    ? /^Bearer +(.+)$/i.exec(headers[first.name] ?? '')?.[1]
    : undefined;
  return token
    ? { type: 'httpBearerAuth', value: { token: headerValue(first.name, token) } }
    : { type: 'httpHeaderAuth', value: first };
}

/** Throws, with the reason, for a server that an entry cannot express. */
export function convert(server: Portable, name: string): Converted {
  const { url, transport, command, args, cwd, headers = {} } = server;
  const notes = [...(server.notes ?? [])];
  if (name !== server.name)
    notes.push(`It is named ${quote(name)} here, since its name prefixes its tools.`);
  if (JSON.stringify([headers, server.env, args, url]).includes('${file:')) {
    throw invalidInput(
      'It reads a value from a file.',
      'Put that value in a variable, or in a credential.',
    );
  }
  if (url && hasReference(url.replace(/\$\{\w+:-[^}]*\}/g, '')))
    throw invalidInput('Its URL holds a variable.', 'Add it with the whole URL.');
  if (url && hasReference(url))
    notes.push('Its URL holds a variable, for which the default was taken.');
  if ([command, cwd, ...(args ?? [])].some((word) => word && hasReference(word))) {
    notes.push(
      'Variables are filled in only in env, so those in its command stay as they are written.',
    );
  }

  const variables = Object.entries(server.env ?? {}).map(([key, value]): [string, string] => [
    key,
    withoutInlineSecret(key, value, notes),
  ]);
  const isSecret = ([key, value]: [string, string]): boolean =>
    value !== '' && !hasReference(value) && (looksSecret(key) || secretsIn(value).length > 0);
  const secrets = filled(Object.fromEntries(variables.filter(isSecret)));
  const env = filled(Object.fromEntries(variables.filter((variable) => !isSecret(variable))));
  const connection = url
    ? { transport, url: url.replace(REFERENCE, '$2') }
    : { transport: 'stdio', command, args, env, cwd };
  const connectionTimeoutMs =
    server.connectionTimeoutMs &&
    Math.min(Math.ceil(server.connectionTimeoutMs), LONGEST_TIMEOUT_MS);
  return {
    entry: requireEntry(
      compact({ name, ...connection, connectionTimeoutMs: connectionTimeoutMs || undefined }),
    ),
    secret: url
      ? headerSecret(headers)
      : secrets && { type: ENVIRONMENT, value: { variables: secrets } },
    notes,
  };
}

/** A client's tool rules as a filter and an approval. Without the server's `tools`, no pattern can be spelled out. */
export function toRestrictions(
  { allow, deny = [], ask = [], trusted = [] }: ToolRules,
  tools: readonly string[] | undefined,
): Pick<ServerEntry, 'toolFilter' | 'approval'> & { notes: string[]; widened?: string } {
  const among = (patterns: string[], tool: string): boolean =>
    patterns.some((pattern) => matches(pattern, tool));
  const spelled = (patterns: string[]): string[] => [
    ...new Set(
      tools?.filter((tool) => among(patterns, tool)) ?? patterns.filter((each) => !isPattern(each)),
    ),
  ];
  const unknown = [...(allow ?? []), ...deny, ...ask].filter(
    (name) => tools && !isPattern(name) && !tools.includes(name),
  );
  const notes =
    unknown.length > 0
      ? [`It has no tool ${unknown.map(quote).join(', ')}, so that was left out.`]
      : [];

  const listed = deny.includes('*')
    ? []
    : allow?.includes('*')
      ? undefined
      : allow && spelled(allow).filter((tool) => !among(deny, tool));
  const hidden = spelled(deny);
  const toolFilter = listed
    ? { mode: 'allow' as const, tools: listed }
    : hidden.length > 0
      ? { mode: 'exclude' as const, tools: hidden }
      : undefined;
  if (!tools && allow?.some((name) => name !== '*' && isPattern(name)))
    notes.push('A pattern of allowed tools needs verification, and was left out.');

  const known = listed ?? tools;
  const asksAll = ask.includes('*') || (!known && ask.some(isPattern));
  const guarded = (known?.filter((tool) => among(ask, tool)) ?? ask).filter(
    (tool) => !among(trusted, tool) && !among(deny, tool),
  );
  const global = asksAll && !trusted.includes('*') && (trusted.length === 0 || !known);
  if (global && (trusted.length > 0 || !ask.includes('*')))
    notes.push('Without verification its tools are not known, so all of them need approval.');
  const approval = global
    ? { mode: 'global' as const }
    : guarded.length > 0
      ? { mode: 'selected' as const, tools: [...new Set(guarded)] }
      : undefined;
  const widened =
    !tools && !listed && deny.some(isPattern)
      ? 'Its filter has a pattern, which takes verification to spell out.'
      : undefined;
  return { toolFilter, approval, notes, widened };
}
