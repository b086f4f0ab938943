import { readFileSync } from 'node:fs';
import { codeOf, messageOf, PatchbayError } from './errors.js';
import { ifCommand } from './front.js';
import type { ClientCertificate } from './guard.js';

const optionName = (): string =>
  `network.clientCertificates${ifCommand(' (--client-cert and --client-key)')}`;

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
    const hint = `Check ${optionName()}: both are PEM files of one pair, and the key has no passphrase.`;
    throw new PatchbayError('tls', `${files} cannot be used (${codeOf(cause)}).`, { hint, cause });
  }
}

/** The hint for a TLS alert that is about our certificate, and not the server's. */
export function certificateHint(cause: unknown): string | undefined {
  // Under the code EPROTO, only the message names the alert.
  const alert = `${codeOf(cause)} ${messageOf(cause)}`.replaceAll('_', ' ');
  const give = `Give one for this host as ${optionName()}.`;
  if (/alert certificate required/i.test(alert)) {
    return `The server wants a client certificate. ${give}`;
  }
  // TLS 1.2 has no alert of its own for that.
  if (/alert handshake failure/i.test(alert)) {
    return `The server probably wants a client certificate. ${give}`;
  }
  return /alert (unknown ca|(bad|unsupported) certificate|certificate )/i.test(alert)
    ? `The server wants a client certificate that it trusts. Check ${optionName()}.`
    : undefined;
}
