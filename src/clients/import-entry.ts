// Turns a server read from a client's file into a config entry, its secret and its restrictions.

import type { ServerEntry } from '../config/entry.js';
import { looksSecret, secretsIn } from '../config/mask.js';
import { plainHeaderFault } from '../config/plain-headers.js';
import { requireEntry } from '../config/servers.js';
import { isTemplate, refersOnlyInPathOrQuery, variablesInUrl } from '../config/url-template.js';
import { ENVIRONMENT, type Value } from '../credentials/secret.js';
import { toServerName } from '../registry/source.js';
import { hasReference, pickEnvironment, replaceReferences } from '../system/environment.js';
import { invalidInput } from '../system/errors.js';
import { compact } from '../system/json.js';
import { quote } from '../system/text.js';
import type { Portable, ToolRules } from './formats/client.js';
import { filled } from './formats/common.js';
import { isPattern, matcherOf, matches } from './formats/glob.js';
import { ruleName } from './formats/names.js';

export interface Converted {
  entry: ServerEntry;
  /** To be stored in the vault. */
  secret?: { type: string; value: unknown };
  notes: string[];
}

const SETTING_HEADER =
  /(^|-)(tenant|org|organi[sz]ation|workspace|project|region|version|toolsets|readonly)(-id)?$/i;
const DESCRIPTION_CHARS = 512;
export const LONGEST_TIMEOUT_MS = 120_000;

/** A client's own variable, such as `${config:key}`, must not be stored as if it were the secret. */
function assertNoForeignVariable(name: string, text: string): void {
  if (!/\$\{[\w.:-]{1,256}\}/.test(replaceReferences(text, () => ''))) return;
  throw invalidInput(
    `Its ${name} holds a variable that only its client can fill in.`,
    'Refer to an environment variable there.',
  );
}

/** A variable in the host decides where the credential goes, so it is filled in once and for all. */
function withHost(url: string, notes: string[]): string {
  const [start = ''] = /^(?:[a-z]+:\/\/)?(?:\$\{[^{}]*\}|[^/?#])*/i.exec(url) ?? [];
  const names: string[] = [];
  const host = replaceReferences(start, (whole, name) => {
    const value = pickEnvironment([name])[name];
    // The file may be anyone's, and must not get a secret sent to a host of its choice.
    if (!value || looksSecret(name) || secretsIn({ args: [value] }).length > 0) return whole;
    names.push(name);
    return value;
  });
  if (names.length > 0) {
    notes.push(
      `Its URL has the present value of ${names.join(', ')}, and will not follow a change.`,
    );
  }
  return host + url.slice(start.length);
}

function headerValue(name: string, text: string): Value {
  assertNoForeignVariable(name, text);
  if (!hasReference(text)) return text;
  const [, prefix, env] = /^([^$]*)\$\{(\w+)(?::-[^}]*)?\}$/.exec(text.trim()) ?? [];
  if (env) return compact({ env, prefix: prefix || undefined });
  throw invalidInput(
    `Its header ${name} is built from variables in a way that a credential cannot hold.`,
    'Put the whole value in one variable.',
  );
}

/**
 * Refuses a secret-looking value that mixes text with a variable, and drops its variables'
 * defaults. The vault expands no variables, and the config must hold no secret.
 */
function withoutInlineSecret(name: string, value: string, notes: string[]): string {
  if (!looksSecret(name) || !hasReference(value) || value.includes('://')) return value;
  // A scheme such as "Bearer " before the variable is no secret.
  const literalText = replaceReferences(value, () => '').replace(/^\w+ $/, '');
  if (literalText) {
    throw invalidInput(
      `Its ${name} mixes text with a variable.`,
      'Make it one or the other. In some clients, a $ starts a variable.',
    );
  }
  const bare = replaceReferences(value, (whole, variable, fallback) =>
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
  if (!first) return undefined;
  if (list.length > 1) return { type: 'httpMultipleHeadersAuth', value: list };
  const token = /^authorization$/i.test(first.name)
    ? /^Bearer +(?! )(.+)$/i.exec(headers[first.name] ?? '')?.[1]
    : undefined;
  return token
    ? { type: 'httpBearerAuth', value: { token: headerValue(first.name, token) } }
    : { type: 'httpHeaderAuth', value: first };
}

/**
 * The headers, if all are plainly settings. Then the entry's one credential stays free for a login.
 * Any other header may be a secret under a harmless name, and they go into the vault together.
 */
function plainAmong(headers: Record<string, string>): Record<string, string> {
  const isSetting = ([name, value]: [string, string]): boolean =>
    SETTING_HEADER.test(name) && !plainHeaderFault(name, value);
  return Object.entries(headers).every(isSetting) ? headers : {};
}

/** The client fills a URL from its environment, so the credential refers to the same variables. */
function urlSecret(url: string): Converted['secret'] {
  const variables = filled(Object.fromEntries(variablesInUrl(url).map((env) => [env, { env }])));
  return variables && { type: ENVIRONMENT, value: { variables } };
}

const refersToEnvironment = (argument: string): boolean =>
  !hasReference(argument) ||
  (!/\s/.test(replaceReferences(argument, () => '')) && !/\$\{\w*[a-z]/.test(argument));

/** Throws, with the reason, for a server that an entry cannot express. */
export function convert(server: Portable, name: string): Converted {
  const { url, transport, command, args, cwd, headers = {} } = server;
  const notes = [...(server.notes ?? [])];
  if (name !== server.name) {
    notes.push(`It is named ${quote(name)} here, since its name prefixes its tools.`);
  }
  if (JSON.stringify([headers, server.env, args, url]).includes('${file:')) {
    throw invalidInput(
      'It reads a value from a file.',
      'Put that value in a variable, or in a credential.',
    );
  }
  const located = withHost(url ?? '', notes);
  const address = replaceReferences(located, (whole, _name, fallback) => fallback ?? whole);
  const plain = filled(plainAmong(headers));
  const inHeaders = plain ? undefined : headerSecret(headers);
  if (
    isTemplate(address) &&
    (inHeaders || !/^https?:/i.test(address) || !refersOnlyInPathOrQuery(address))
  ) {
    throw invalidInput(
      'Its URL holds a variable.',
      'Set it if it names the host, or add the server with the whole URL.',
    );
  }
  if (address !== located) {
    notes.push('Its URL holds a variable, for which the default was taken.');
  }
  // A shell's own `${NAME}` and a client's `${workspaceFolder}` are not ours to fill.
  const expand = (args?.some(hasReference) && args.every(refersToEnvironment)) || undefined;
  if ([command, cwd, ...((!expand && args) || [])].some((word) => word && hasReference(word))) {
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
  for (const [key, value] of Object.entries(secrets ?? {})) assertNoForeignVariable(key, value);
  const env = filled(Object.fromEntries(variables.filter((variable) => !isSecret(variable))));
  const connection = url
    ? {
        transport: transport ?? (/\/sse\/?(\?|$)/.test(address) ? 'sse' : undefined),
        url: address,
        headers: plain,
      }
    : { transport: 'stdio', command, args, expand, env, cwd };
  const connectionTimeoutMs =
    server.connectionTimeoutMs &&
    Math.min(Math.ceil(server.connectionTimeoutMs), LONGEST_TIMEOUT_MS);
  return {
    entry: requireEntry(
      compact({
        name,
        description: server.description?.slice(0, DESCRIPTION_CHARS),
        ...connection,
        connectionTimeoutMs: connectionTimeoutMs || undefined,
      }),
    ),
    secret: url
      ? (inHeaders ?? urlSecret(address))
      : secrets && { type: ENVIRONMENT, value: { variables: secrets } },
    notes,
  };
}

/** The names of a server's tools; `undefined` if the server was not verified. */
type KnownTools = readonly string[] | undefined;

/** The tools that the patterns name. If the tools are not known, only plain names are kept. */
function spellOut(patterns: string[], tools: KnownTools): string[] {
  const names = tools
    ? tools.filter(matcherOf(patterns))
    : patterns.filter((pattern) => !isPattern(pattern));
  return [...new Set(names)];
}

/** Rules in a client's spelling, with the names that the server gives those tools. */
function inOwnNames({ allow, deny, ask, trusted }: ToolRules, tools: readonly string[]): ToolRules {
  const respelled = tools.filter((tool) => tool !== ruleName(tool));
  const offered = new Set(tools);
  const translate = (rules: string[] | undefined): string[] | undefined =>
    rules?.flatMap((rule) => {
      const meant = rule === '*' ? [] : respelled.filter((tool) => matches(rule, ruleName(tool)));
      return meant.length === 0 || isPattern(rule) || offered.has(rule) ? [rule, ...meant] : meant;
    });
  return {
    allow: translate(allow),
    deny: translate(deny),
    ask: translate(ask),
    trusted: translate(trusted),
  };
}

/** The allow list less what is denied; `undefined` if the rules need no allow list. */
function allowedTools({ allow, deny = [] }: ToolRules, tools: KnownTools): string[] | undefined {
  if (deny.includes('*')) return [];
  if (!allow || allow.includes('*')) return undefined;
  const isDenied = matcherOf(deny);
  return spellOut(allow, tools).filter((tool) => !isDenied(tool));
}

function toFilter(allowed: string[] | undefined, hidden: string[]): ServerEntry['toolFilter'] {
  if (allowed) return { mode: 'allow', tools: allowed };
  if (hidden.length > 0) return { mode: 'exclude', tools: hidden };
  return undefined;
}

function toApproval(
  { deny = [], ask = [], trusted = [] }: ToolRules,
  known: KnownTools,
  notes: string[],
): ServerEntry['approval'] {
  // A pattern or an exception that cannot be spelled out errs on the side of asking.
  const asksAll = ask.includes('*') || (!known && ask.some(isPattern));
  const hasExceptions = trusted.length > 0;
  if (asksAll && !trusted.includes('*') && (!hasExceptions || !known)) {
    if (hasExceptions || !ask.includes('*')) {
      notes.push('Without verification its tools are not known, so all of them need approval.');
    }
    return { mode: 'global' };
  }
  const asked = known ? known.filter(matcherOf(ask)) : ask;
  const isExempt = matcherOf([...trusted, ...deny]);
  const guarded = asked.filter((tool) => !isExempt(tool));
  return guarded.length > 0 ? { mode: 'selected', tools: [...new Set(guarded)] } : undefined;
}

/**
 * A client's tool rules as a filter and an approval. Patterns can be turned into names only when
 * the server's `tools` are given. `widened` says why the filter lets more through than the rules
 * did.
 */
export function toRestrictions(
  given: ToolRules,
  tools: KnownTools,
): Pick<ServerEntry, 'toolFilter' | 'approval'> & { notes: string[]; widened?: string } {
  const rules = given.rewritten && tools ? inOwnNames(given, tools) : given;
  const { allow = [], deny = [], ask = [] } = rules;
  const notes: string[] = [];
  const unsure =
    given.rewritten && !tools ? [...deny, ...ask].filter((name) => name.includes('_')) : [];
  if (unsure.length > 0) {
    notes.push(
      `Its client writes "_" for a character such as "." in ${unsure.map(quote).join(', ')}. ` +
        'Without verification that is taken as it stands, so check the names.',
    );
  }
  if (tools) {
    const named = [...allow, ...deny, ...ask].filter((name) => !isPattern(name));
    const offered = new Set(tools);
    const unknown = named.filter((name) => !offered.has(name));
    if (unknown.length > 0) {
      notes.push(`It has no tool ${unknown.map(quote).join(', ')}, so that was left out.`);
    }
  } else if (allow.some((name) => name !== '*' && isPattern(name))) {
    notes.push('A pattern of allowed tools needs verification, and was left out.');
  }

  const allowed = allowedTools(rules, tools);
  const toolFilter = toFilter(allowed, spellOut(deny, tools));
  const known = allowed ?? tools;
  const approval = toApproval(rules, known, notes);
  const widened =
    !known && deny.some(isPattern)
      ? 'Its filter has a pattern, which takes verification to spell out.'
      : undefined;
  return { toolFilter, approval, notes, widened };
}

/** How much of a name is kept in front of a suffix such as `_2`. */
const NAME_STEM_CHARS = 60;

/**
 * Picks a name that is not in `used`, and adds it. Names that differ in the file may be the same
 * once they are cleaned.
 */
export function claimName(given: string, used: Set<string>): string {
  const cleaned = toServerName(given);
  let name = cleaned;
  for (let n = 2; used.has(name); n++) name = `${cleaned.slice(0, NAME_STEM_CHARS)}_${n}`;
  used.add(name);
  return name;
}
