// Takes the keys out of a URL, so that the rest can stand in a config.

import { unescape as unescapeQuery } from 'node:querystring';
import { secretsIn } from '../system/mask.js';
import { ENVIRONMENT, QUERY } from './credential-kinds.js';
import { placeholderIn } from './url-placeholder.js';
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
