import { unescape as unescapeQuery } from 'node:querystring';
import { unescapeOnce } from './escapes.js';
import { deeperThan, isObject, mapValues, parseJsonOr, sameJson } from './json.js';
import { MASK } from './redact.js';
import {
  DISTINCTIVE_LENGTH,
  isSwitch,
  looksLikeKey,
  looksOrdinary,
  looksSecret,
  SECRET_STEMS,
} from './secret-shapes.js';
import { joinSpans, type Span } from './text-search.js';

const REFERENCES_ONLY = /^((Bearer|Basic|Token) )?(\$?\{[A-Za-z_]\w*\}){0,64}$/;
// Passes over most names inside the pattern, since a call for each is slow on a long text.
const MAYBE_SECRET = `(?=[\\w.%-]{0,64}?(?:${SECRET_STEMS}))`;
const JSON_MEMBER = new RegExp(`("${MAYBE_SECRET}([\\w.-]{1,64})"\\s*:\\s*")([^"]+)`, 'gi');
const USERINFO = /(?<=[a-z0-9]:\/\/)[^\s/?#]+(?=@)/gi;
const PARAMETER = new RegExp(
  `(?<=^|[\\s?&#;"'])(?=[\\w.%-]{1,66}=)${MAYBE_SECRET}([\\w.%-]+)=([^\\s&#;"']+)`,
  'gi',
);
const NAMED_ARGUMENT = /^(?:--[\w-]{1,256}=)?([\w.-]{1,256})\s{0,64}[:=]\s{0,64}(?!\/\/)(?=.)/s;
const URL_PATH = /(:\/\/[^\s/?#"'<>]*)([/?#][^\s"'<>]*)/g;
// These two skip the hash of a commit or an image. With `{16,}`, a long word overflows the stack.
const URL_WORD =
  /(?<=[/=])(?<!\/(?:commits?|blob|tree|archive)\/)[\w+.~-]{16}[\w+.~-]*={0,2}(?=$|[/?&#;,)])/g;
const ARGUMENT_WORD =
  /(?<=^|[\s=:,"'])(?<!sha256:)[\w+][\w+/.~-]{15}[\w+/.~-]*={0,2}(?=$|[\s,"'])/g;
const JSON_ARGUMENT = /^([\w.-]{1,256}=)?(\s*[{["].*)$/s;
const DEEPEST_JSON_ARGUMENT = 32;
// Of JSON in a string in JSON, and so on. Each layer reads the text again.
const MOST_JSON_LAYERS = 8;
const MOST_ESCAPE_LAYERS = 3;
const EMPTY_DEFAULT = ':-}';

/**
 * Masks a document, and adds to `found` the hidden values that should be masked in other text too.
 * `byShape` also masks a word that no name marks as a secret, but that looks like a key.
 */
function mask(root: unknown, found: Set<string>, byShape = true): unknown {
  function hide(text: string, distinctive = true): string {
    if (REFERENCES_ONLY.test(text)) return text;
    // A later pass may meet what an earlier one has masked.
    if (text === MASK) return text;
    if (distinctive && !isSwitch(text) && !found.has(text)) {
      found.add(text).add(text.replace(/^(Bearer|Basic|Token) /i, ''));
      if (text.includes('%')) found.add(unescapeQuery(text));
    }
    return MASK;
  }

  const hideKey = (word: string): string => (byShape && looksLikeKey(word) ? hide(word) : word);

  /** Where JSON in the text has a secret member's value, also if that JSON is escaped. */
  function secretMembers(text: string, layers: number): Span[] {
    const spans: Span[] = [];
    for (const { 1: lead = '', 2: name = '', 3: value = '', index } of text.matchAll(JSON_MEMBER)) {
      const start = index + lead.length;
      if (looksSecret(name) && hide(value) !== value)
        spans.push({ start, end: start + value.length });
    }
    const inner = layers > 0 ? unescapeOnce(text) : undefined;
    if (!inner) return spans;
    for (const { start, end } of secretMembers(inner.text, layers - 1)) {
      spans.push({ start: inner.originOf(start), end: inner.originOf(end) });
    }
    return spans;
  }

  function maskMembers(text: string): string {
    // Most strings hold no JSON, and looking for members in each is slow in a large config.
    if (!/["%&\\]/.test(text)) return text;
    let masked = '';
    let from = 0;
    for (const { start, end } of joinSpans(secretMembers(text, MOST_ESCAPE_LAYERS))) {
      masked += text.slice(from, start) + MASK;
      from = end;
    }
    return masked + text.slice(from);
  }

  function maskText(text: string): string {
    return maskMembers(text)
      .replace(USERINFO, (userinfo) => {
        const password = userinfo.slice(userinfo.indexOf(':') + 1);
        found.add(password).add(unescapeQuery(password));
        return hide(userinfo);
      })
      .replace(PARAMETER, (whole, name, value) =>
        looksSecret(name) ? `${name}=${hide(value)}` : whole,
      )
      .replace(URL_PATH, (_whole, host, rest) => host + rest.replace(URL_WORD, hideKey));
  }

  /** Gives `undefined` unless the argument is JSON that holds a secret. */
  function maskJsonArgument(argument: string, layer: number): string | undefined {
    const [, flag = '', json] = JSON_ARGUMENT.exec(argument) ?? [];
    const parsed = json === undefined ? undefined : parseJsonOr(json);
    if (parsed === undefined || deeperThan(parsed, DEEPEST_JSON_ARGUMENT)) return undefined;
    if (layer === MOST_JSON_LAYERS) return hide(argument);
    const masked = visit(parsed, '', false, (text) => maskWords(text, layer + 1));
    return sameJson(masked, parsed) ? undefined : flag + JSON.stringify(masked);
  }

  function maskWords(text: string, layer = 0): string {
    return maskText(maskJsonArgument(text, layer) ?? text).replace(ARGUMENT_WORD, hideKey);
  }

  function maskArgument(argument: unknown, previous: unknown): unknown {
    if (typeof argument !== 'string') return visit(argument, '', false);
    if (typeof previous === 'string' && /^--?[\w-]+$/.test(previous) && looksSecret(previous))
      return hide(argument);
    const [lead = '', name] = NAMED_ARGUMENT.exec(argument) ?? [];
    const value = argument.slice(lead.length);
    return name && looksSecret(name) ? lead + hide(value) : maskWords(argument);
  }

  function maskVariable(value: unknown, name: string): unknown {
    if (typeof value !== 'string') return visit(value, name, looksSecret(name));
    const holdsKey = maskWords(value) !== value;
    const unknown = value.length >= DISTINCTIVE_LENGTH && !looksOrdinary(name, value);
    return hide(value, looksSecret(name) || holdsKey || unknown);
  }

  function visit(value: unknown, key: string, secret: boolean, maskString = maskText): unknown {
    if (typeof value === 'string') return secret ? hide(value) : maskString(value);
    if (typeof value === 'number' && secret && /pass|pwd|secret/i.test(key))
      return hide(String(value));
    if (Array.isArray(value)) {
      if (key === 'args' && !secret)
        return value.map((argument, i) => maskArgument(argument, value[i - 1]));
      return value.map((item) => visit(item, key, secret, maskString));
    }
    if (!isObject(value)) return value;
    if (key === 'env' && !secret) return mapValues(value, maskVariable);
    // n8n writes a header as {name, value}.
    const namesSecret = typeof value.name === 'string' && looksSecret(value.name);
    return mapValues(value, (member, name) =>
      visit(
        member,
        name,
        secret || looksSecret(name) || (namesSecret && name === 'value'),
        maskString,
      ),
    );
  }

  return visit(root, '', false);
}

/** A copy in which whatever looks like a secret is masked. A best effort: real secrets belong in credentials. */
export function maskSecrets<T>(value: T): T {
  return mask(value, new Set()) as T;
}

/** For a published address, in which a long id is no secret unless its name says so. */
export function maskNamedSecrets(text: string): string {
  return mask(text, new Set(), false) as string;
}

/** Such as a key's file, which is no secret itself. */
const PATH_TO_IT = /^(\.{1,2}|~)\/[\w./ -]*$|^\/[\w./ -]+\.[a-z]{2,4}$/;

/** Whether a variable's value would be better kept in a credential. */
export function holdsSecret(name: string, value: string): boolean {
  if (REFERENCES_ONLY.test(value.replaceAll(EMPTY_DEFAULT, '}')) || isSwitch(value)) return false;
  return (looksSecret(name) && !PATH_TO_IT.test(value)) || secretsIn({ args: [value] }).length > 0;
}

/** The secrets that someone left in a document. */
export function secretsIn(value: unknown): string[] {
  const found = new Set<string>();
  mask(value, found);
  return [...found];
}

export function holdsMask(value: unknown): boolean {
  const text = JSON.stringify(value) ?? '';
  return text.includes(MASK) || text.includes(encodeURIComponent(MASK));
}
