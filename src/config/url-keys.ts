// Takes the keys out of a URL, so that the rest can stand in a config.

import { unescape as unescapeQuery } from 'node:querystring';
import { secretsIn } from '../system/mask.js';
import { looksSecret } from '../system/secret-shapes.js';
import { ENVIRONMENT, QUERY } from './credential-kinds.js';
import { isTemplate, readableTemplate } from './url-template.js';

export interface SplitUrl {
  url: string;
  type: string;
  secret: object;
  /** Of the parameter or the variables. */
  names: string[];
}

const WHOLE_PAIR = /^([\w.-]+)=(.+)$/;

/** One key in the query becomes a query credential. Any others become variables of a template. */
export function splitKeys(text: string): SplitUrl | undefined {
  const url = new URL(text);
  if (isTemplate(text) || placeholderIn(text) || url.username || url.password) return undefined;
  const inPath = secretsIn(url.origin + url.pathname);
  const pairs = url.search.slice(1).split('&');
  const keyed = pairs.filter(
    (pair) => WHOLE_PAIR.test(pair) && secretsIn(`${url.origin}/?${pair}`).length > 0,
  );
  // A plus is kept as one: keys hold it often, and a blank never.
  const decoded = (pair: string) => {
    const [, name = '', value = ''] = WHOLE_PAIR.exec(pair) ?? [];
    return { name, value: unescapeQuery(value) };
  };
  const [only] = keyed;
  if (only && keyed.length === 1 && inPath.length === 0) {
    url.search = pairs.filter((pair) => pair !== only).join('&');
    const secret = decoded(only);
    return { url: url.href, type: QUERY, secret, names: [secret.name] };
  }

  const variables: Record<string, string> = {};
  function refer(value: string): string {
    const count = Object.keys(variables).length;
    const name = count === 0 ? 'URL_KEY' : `URL_KEY_${count + 1}`;
    variables[name] = value;
    return `\${${name}}`;
  }
  url.pathname = url.pathname
    .split('/')
    .map((segment) => (inPath.includes(segment) ? refer(unescapeQuery(segment)) : segment))
    .join('/');
  url.search = pairs
    .map((pair) =>
      keyed.includes(pair) ? `${decoded(pair).name}=${refer(decoded(pair).value)}` : pair,
    )
    .join('&');
  const names = Object.keys(variables);
  if (names.length === 0) return undefined;
  return { url: readableTemplate(url.href), type: ENVIRONMENT, secret: { variables }, names };
}

// Documentation shows a key in a URL as a stand-in, which people and models paste as it is.

const ADDRESSES_THE_READER = /^(your|insert|enter|replace|paste)[-_ ]|[-_ ]here$|^<.+>$|^\[.+\]$/i;
const NAMES_A_KEY = /^(MY_)?(API_?KEY|(API_|ACCESS_|SECRET_)?(KEY|TOKEN|SECRET))$/;
const BLANK = /^(x{3,}|\*{3,}|\.{3})?$/i;
const ABOUT_A_KEY = /key|token|secret/i;

function isStandIn(text: string): boolean {
  return NAMES_A_KEY.test(text) || (ADDRESSES_THE_READER.test(text) && ABOUT_A_KEY.test(text));
}

/** The parameter of the query, or else the segment of the path, that stands in for a key. */
export function placeholderIn(url: string): { parameter?: string; segment?: string } | undefined {
  const { searchParams, pathname } = new URL(url);
  for (const [parameter, value] of searchParams) {
    const unfilled = BLANK.test(value) || ADDRESSES_THE_READER.test(value);
    if (isStandIn(value) || (unfilled && looksSecret(parameter))) return { parameter };
  }
  const segment = pathname.split('/').find((each) => isStandIn(unescapeQuery(each)));
  return segment ? { segment } : undefined;
}
