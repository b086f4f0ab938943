// The headers that may stand in an entry, where a model and every reader of the config see them.

import { secretsIn } from '../system/mask.js';
import { looksSecret } from '../system/secret-shapes.js';
import { isHeaderName, isSetByTransport, splitPair } from './credential-parsing.js';

const OF_THE_PROTOCOL = /^(accept|accept-encoding|content-encoding|last-event-id|(mcp|proxy)-.*)$/i;
const PRINTABLE = /^[\x20-\x7e]{1,4096}$/;
const WITH_SCHEME = /^\s*(Bearer|Basic|Token) /i;
// Tenants and projects are mostly named by one, so here it does not count as a key.
const UUID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i;

/** Why this cannot be a plain header. It repeats neither the name nor the value. */
export function plainHeaderFault(name: string, value: string): string | undefined {
  if (!isHeaderName(name)) return 'It is not the name of a header';
  if (isSetByTransport(name) || OF_THE_PROTOCOL.test(name)) {
    return 'The protocol sets this header. Leave it out';
  }
  if (!PRINTABLE.test(value)) return 'It must be one line of up to 4096 ASCII characters';
  const holdsKey = !UUID.test(value) && secretsIn({ args: [value] }).length > 0;
  if (looksSecret(name) || WITH_SCHEME.test(value) || holdsKey) {
    return 'It looks like a secret. Such headers belong in a credential';
  }
  return value.includes('${') ? 'Variables are not filled in here. Use a credential' : undefined;
}

/** Takes lines of `Name: value`. */
export function headersFromLines(lines: string[]): Record<string, string> {
  const pairs = lines.map((line) => splitPair(line, ':'));
  return Object.fromEntries(pairs.map(({ name, value }) => [name.trim(), value.trim()]));
}
