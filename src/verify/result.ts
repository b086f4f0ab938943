import { maskSecrets, secretsIn } from '../config/mask.js';
import type { ServerEntry } from '../config/schema.js';
import type { TransportName } from '../mcp/session.js';
import { permit } from '../policy/permit.js';
import { requireConsent } from '../requests/consent.js';
import { messageOf, PatchbayError, type Warning } from '../system/errors.js';
import { compact } from '../system/json.js';
import type { Limits } from '../system/limits.js';
import { cleanText, redact } from '../system/text.js';
import {
  type ConnectContext,
  type Verification,
  type VerifyOptions,
  verifyConnection,
} from './connection.js';

export interface Failure {
  ok: false;
  error: string;
  code: string;
  hint: string;
  status?: number;
  requestId?: string;
  /** After a 401: the type of credential to ask for. */
  credentialType?: string;
}

export interface Verified {
  ok: true;
  tools: { name: string; description: string; readOnly?: true; destructive?: true }[];
  transport: TransportName;
  url?: string;
  protocolVersion: string;
  suggested: {
    toolFilter: { mode: 'allow'; tools: string[] };
    approval?: { mode: 'selected'; tools: string[] };
  };
  warnings: Warning[];
}

export type VerifyResult = Verified | Failure;

const HINTS: Record<string, string> = {
  unknown_server: 'Give a url to verify a server that is not configured.',
  internal_error: 'Try again. If it keeps failing, tell the person.',
};

/** Any error as a short result. */
export function failureOf(error: unknown, { errorChars }: Limits): Failure {
  const known =
    error instanceof PatchbayError ? error : new PatchbayError('internal_error', messageOf(error));
  const {
    hint = HINTS[known.code] ?? 'Correct that and try again.',
    status,
    requestId,
    credentialType,
  } = known.details;
  return compact({
    ok: false,
    error: cleanText(maskSecrets(known.message), errorChars),
    code: known.code === 'unknown_server' ? 'invalid_input' : known.code,
    hint: cleanText(hint, errorChars),
    status,
    requestId,
    credentialType,
  });
}

export function toVerified(
  entry: ServerEntry,
  { tools, transport, url, protocolVersion, warnings }: Verification,
): Verified {
  const changing = tools.filter((tool) => !tool.readOnly).map((tool) => tool.name);
  return compact({
    ok: true,
    tools: tools.map(({ name, description, readOnly, destructive }) =>
      compact({
        name,
        description,
        readOnly: readOnly || undefined,
        destructive: destructive || undefined,
      }),
    ),
    transport,
    url: url && redact(maskSecrets(url), secretsIn(entry)),
    protocolVersion,
    suggested: {
      toolFilter: { mode: 'allow', tools: tools.map((tool) => tool.name) },
      ...(changing.length > 0 && { approval: { mode: 'selected', tools: changing } }),
    },
    warnings,
  });
}

/** Checks what the caller may do, gets any consent, and verifies. `configured` are the agent's present entries. */
export async function verifyEntry(
  context: ConnectContext,
  entry: ServerEntry,
  { configured = [], ...options }: VerifyOptions & { configured?: readonly ServerEntry[] } = {},
): Promise<Verification> {
  await requireConsent(context, await permit(context, entry, configured));
  return verifyConnection(context, entry, options);
}
