import { unescape as unescapeQuery } from 'node:querystring';
import { isObject, mapValues } from '../system/json.js';
import { MASK } from '../system/text.js';

const SECRET_WORD =
  /secret|passw(or)?d|passphrase|token|apikey|authorization|cookie|signature|(^|_)(key|keys|pass|pwd|auth|sig|jwt|pat|dsn|bearer|credentials)(_|$)|connection_string/;
// These say where a secret is or how many tokens there are, and are none themselves.
const HARMLESS_ENDING =
  /_(url|uri|endpoint|file|path|type|name|id|env|var|limit)$|(max|num)_\w*tokens$/;
const REFERENCES_ONLY = /^((Bearer|Basic|Token) )?(\$?\{[A-Za-z_]\w*\})*$/;
const JSON_MEMBER = /("([\w.-]{1,64})"\s*:\s*")([^"]+)/g;
const USERINFO = /(?<=[a-z0-9]:\/\/)[^\s/?#]+(?=@)/gi;
const PARAMETER = /(?<=^|[\s?&#;"'])(-{0,2}[\w.%-]{1,64})=([^\s&#;"']+)/g;
const NAMED_ARGUMENT = /^((?:--[\w-]+=)?([\w.-]+)\s*[:=]\s*)(?!\/\/)(.+)$/s;
/** An `env` value with an ordinary name is often an ordinary word, which must not be masked in every text. */
export const DISTINCTIVE_LENGTH = 16;

export function looksSecret(name: string): boolean {
  const words = name
    .replace(/([a-z0-9])([A-Z])/g, '$1_$2')
    .replace(/[^A-Za-z0-9]+/g, '_')
    .toLowerCase();
  return SECRET_WORD.test(words) && !HARMLESS_ENDING.test(words);
}

/** Masks a document, and adds to `found` the hidden values that should be masked in other text too. */
function mask(root: unknown, found: Set<string>): unknown {
  function hide(text: string, distinctive = true): string {
    if (REFERENCES_ONLY.test(text)) return text;
    if (distinctive)
      found
        .add(text)
        .add(unescapeQuery(text))
        .add(text.replace(/^(Bearer|Basic|Token) /i, ''));
    return MASK;
  }

  function maskText(text: string): string {
    return text
      .replace(USERINFO, (userinfo) => {
        const password = userinfo.slice(userinfo.indexOf(':') + 1);
        found.add(password).add(unescapeQuery(password));
        return hide(userinfo);
      })
      .replace(JSON_MEMBER, (whole, lead, name, value) =>
        looksSecret(name) ? lead + hide(value) : whole,
      )
      .replace(PARAMETER, (whole, name, value) =>
        looksSecret(name) ? `${name}=${hide(value)}` : whole,
      );
  }

  function maskArgument(argument: unknown, previous: unknown): unknown {
    if (typeof argument !== 'string') return visit(argument, '', false);
    if (typeof previous === 'string' && /^--?[\w-]+$/.test(previous) && looksSecret(previous))
      return hide(argument);
    const [, lead, name, value] = NAMED_ARGUMENT.exec(argument) ?? [];
    return name && value && looksSecret(name) ? lead + hide(value) : maskText(argument);
  }

  function maskVariable(value: unknown, name: string): unknown {
    if (typeof value !== 'string') return visit(value, name, looksSecret(name));
    maskText(value);
    return hide(value, looksSecret(name) || value.length >= DISTINCTIVE_LENGTH);
  }

  function visit(value: unknown, key: string, secret: boolean): unknown {
    if (typeof value === 'string') return secret ? hide(value) : maskText(value);
    if (typeof value === 'number' && secret && /pass|pwd|secret/i.test(key))
      return hide(String(value));
    if (Array.isArray(value)) {
      if (key === 'args' && !secret)
        return value.map((argument, i) => maskArgument(argument, value[i - 1]));
      return value.map((item) => visit(item, key, secret));
    }
    if (!isObject(value)) return value;
    if (key === 'env' && !secret) return mapValues(value, maskVariable);
    // n8n writes a header as {name, value}.
    const namesSecret = typeof value.name === 'string' && looksSecret(value.name);
    return mapValues(value, (member, name) =>
      visit(member, name, secret || looksSecret(name) || (namesSecret && name === 'value')),
    );
  }

  return visit(root, '', false);
}

/** A copy in which whatever looks like a secret is masked. A best effort: real secrets belong in credentials. */
export function maskSecrets<T>(value: T): T {
  return mask(value, new Set()) as T;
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
