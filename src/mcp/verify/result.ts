import type { ServerEntry } from '../../config/entry.js';
import type { Caller } from '../../context/context.js';
import type { ResultCode } from '../../system/codes.js';
import type { PatchbayError, Warning } from '../../system/errors.js';
import { compact } from '../../system/json.js';
import { maskSecrets, secretsIn } from '../../system/mask.js';
import { wordingFor } from '../../system/next-step.js';
import { redact } from '../../system/redact.js';
import { shownWords, toShownError } from '../../system/report.js';
import { describeParts } from '../parts.js';
import type { TransportName } from '../session.js';
import type { Verification } from './connection.js';

export interface Failure {
  ok: false;
  error: string;
  code: ResultCode;
  hint: string;
  status?: number;
  requestId?: string;
  /** After a 401: the type of credential to ask for. */
  credentialType?: string;
}

export interface Verified {
  ok: true;
  tools: {
    name: string;
    description: string;
    readOnly?: true;
    destructive?: true;
    /** By the operator's policy. */
    denied?: true;
    /** The pattern that denies it. A model is not told. */
    deniedBy?: string;
    /** It differs from its pin, so the agent does not get it. */
    withheld?: true;
    /** For a configured server: what its entry says now. */
    allowed?: boolean;
    needsApproval?: boolean;
    /** The queries that it matches. */
    matched?: string[];
  }[];
  /** What it has beside tools, such as "instructions, 4 prompts, resources". */
  also?: string;
  /** For a page of the tools: how many there are, how to get the next, and what is left out. */
  toolCount?: number;
  nextCursor?: string;
  note?: string;
  /** What the person was asked, and agreed to. */
  consented?: string[];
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

function usualHint(context: Caller, { code }: PatchbayError): string {
  if (code === 'unknown_server') return 'Give a url to verify a server that is not configured.';
  return code === 'internal_error'
    ? wordingFor(context).tryAgain({})
    : 'Correct that and try again.';
}

/** Any error as a short result. */
export function failureOf(context: Caller, error: unknown): Failure {
  const { errorChars } = context.limits;
  const known = toShownError(context, error, 'a call');
  const { status, requestId, credentialType } = known.details;
  const { message, hint = usualHint(context, known) } = shownWords(context, known, errorChars);
  return compact({
    ok: false,
    error: message,
    code: known.code === 'unknown_server' ? 'invalid_input' : known.code,
    hint,
    status,
    requestId,
    credentialType,
  });
}

export function suggestion(allowed: string[], guarded: string[]): Verified['suggested'] {
  const toolFilter = { mode: 'allow' as const, tools: allowed };
  if (guarded.length === 0) return { toolFilter };
  return { toolFilter, approval: { mode: 'selected', tools: guarded } };
}

export function toVerified(
  entry: ServerEntry,
  { tools, parts = [], transport, url, protocolVersion, warnings, consented }: Verification,
): Verified {
  const allowed = tools.filter(({ denied }) => !denied);
  const changing = allowed.filter((tool) => !tool.readOnly || tool.guarded).map(({ name }) => name);
  return compact({
    ok: true,
    tools: tools.map(({ name, description, readOnly, destructive, denied, deniedBy }) =>
      compact({
        name,
        description,
        readOnly: readOnly || undefined,
        destructive: destructive || undefined,
        denied: denied || undefined,
        deniedBy,
      }),
    ),
    also: describeParts(parts.map(({ name }) => name)) || undefined,
    transport,
    url: url && redact(maskSecrets(url), secretsIn(entry)),
    protocolVersion,
    suggested: suggestion(
      allowed.map(({ name }) => name),
      changing,
    ),
    consented,
    warnings,
  });
}
