import { readFileSync } from 'node:fs';
import { codeOf, messageOf, PatchbayError } from './errors.js';
import type { ClientCertificate } from './guard.js';
import type { NextStep } from './next-step.js';

const give = (why: string): NextStep => ({
  do: 'set',
  why,
  to: 'give one for this host',
  option: 'network.clientCertificates',
});

export async function trustedAuthorities(
  caFile: string | undefined,
): Promise<string[] | undefined> {
  if (!caFile) return undefined;
  const { rootCertificates } = await import('node:tls');
  try {
    // Naming any authority replaces Node's defaults, the extra ones included.
    const files = [caFile, process.env.NODE_EXTRA_CA_CERTS].filter((file): file is string =>
      Boolean(file),
    );
    return [...rootCertificates, ...files.map((file) => readFileSync(file, 'utf8'))];
  } catch (cause) {
    const next = { do: 'set', to: 'name another file', option: 'network.caFile' } as const;
    throw new PatchbayError('tls', `The CA file ${caFile} cannot be read (${codeOf(cause)}).`, {
      next,
      cause,
    });
  }
}

/** Reads the two files, and checks that they belong together. */
export async function loadCertificate(
  given: ClientCertificate | undefined,
): Promise<{ cert?: Buffer; key?: Buffer }> {
  if (!given) return {};
  const { createSecureContext } = await import('node:tls');
  const { certFile, keyFile } = given;
  try {
    const pair = { cert: readFileSync(certFile), key: readFileSync(keyFile) };
    createSecureContext(pair);
    return pair;
  } catch (cause) {
    const files = `The client certificate ${certFile} with the key ${keyFile}`;
    const next = give('Both must be PEM files of one pair, and the key must have no passphrase.');
    throw new PatchbayError('tls', `${files} cannot be used (${codeOf(cause)}).`, { next, cause });
  }
}

/** The hint for a TLS alert that is about our certificate, and not the server's. */
export function certificateHint(cause: unknown): NextStep | undefined {
  // Under the code EPROTO, only the message names the alert.
  const alert = `${codeOf(cause)} ${messageOf(cause)}`.replaceAll('_', ' ');
  if (/alert certificate required/i.test(alert)) {
    return give('The server wants a client certificate.');
  }
  // TLS 1.2 has no alert of its own for that.
  if (/alert handshake failure/i.test(alert)) {
    return give('The server probably wants a client certificate.');
  }
  return /alert (unknown ca|(bad|unsupported) certificate|certificate )/i.test(alert)
    ? give('The server wants a client certificate that it trusts.')
    : undefined;
}
