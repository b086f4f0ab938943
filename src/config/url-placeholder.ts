// Documentation shows a key in a URL as a stand-in, which people and models paste as it is.

import { unescape as unescapeQuery } from 'node:querystring';
import { looksSecret } from '../system/secret-shapes.js';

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
