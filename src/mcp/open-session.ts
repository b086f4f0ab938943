import type { ServerEntry } from '../config/entry.js';
import { isRemote } from '../config/entry.js';
import { secretsIn } from '../config/mask.js';
import type { ConnectContext } from '../context.js';
import { type Access, accessThrough, plainAccess } from '../credentials/access.js';
import { requireCredential } from '../credentials/manage.js';
import { deadline } from '../system/async.js';
import { PatchbayError } from '../system/errors.js';
import { networkFor } from '../system/guard.js';
import { reportTo } from '../system/report.js';
import { cleanText } from '../system/text.js';
import type { Attempt } from './channel.js';
import { toFailure, wantedScopeOf } from './diagnose.js';
import { connectRemote } from './remote-session.js';
import { type ClientSetup, type Session, tryRoute } from './session.js';

export interface OpenOptions extends ClientSetup {
  timeoutMs?: number;
  signal?: AbortSignal;
  /** Whether to look at nearby paths when nothing is at the URL, and to run a bundle's health check. */
  verifying?: boolean;
}

export interface OpenSession extends Session {
  attempt: Attempt;
}

async function connectBy(
  context: ConnectContext,
  entry: ServerEntry,
  attempt: Attempt,
  options: OpenOptions,
): Promise<Session> {
  if (isRemote(entry)) return connectRemote(entry, attempt, options, options.verifying === true);
  if (entry.transport === 'bundle')
    return (await import('./bundle-session.js')).connectBundle(context, entry, attempt, options);
  const { openStdioChannel } = await import('./stdio-channel.js');
  const open = openStdioChannel.bind(undefined, entry, attempt);
  return tryRoute({ ...options, transport: 'stdio', open }, attempt)(attempt.deadline.signal);
}

/** Remembers that a server refused a credential, so that it is not offered again unasked. */
export async function noteRejection(access: Access, failure: PatchbayError): Promise<void> {
  if (failure.code === 'auth_rejected') await access.report(true, wantedScopeOf(failure));
}

/** Connects to an entry that has passed `permit`, within one deadline. The caller ends the session's link. */
export async function openSession(
  context: ConnectContext,
  entry: ServerEntry,
  options: OpenOptions,
): Promise<OpenSession> {
  const { limits } = context;
  const access = entry.credential
    ? await accessThrough(context, await requireCredential(context, entry.credential))
    : plainAccess();
  access.secrets.push(...secretsIn(entry));
  const timeoutMs =
    options.timeoutMs ??
    entry.connectionTimeoutMs ??
    (isRemote(entry) ? limits.verifyMs : limits.verifyStdioMs);
  const late = (): PatchbayError =>
    new PatchbayError('timeout', `The server did not list its tools within ${timeoutMs} ms.`, {
      hint: 'Try again. If it is only slow, raise connectionTimeoutMs (--timeout-ms).',
    });
  const attempt: Attempt = {
    access,
    network: networkFor(context),
    limits,
    timeoutMs,
    deadline: deadline(timeoutMs, late, options.signal),
    clean: (text, maxChars = limits.errorChars) => cleanText(text, maxChars, access.secrets),
  };
  let session: Session | undefined;
  try {
    session = await connectBy(context, entry, attempt, options);
    await access.report(false).catch(reportTo(context, 'noting that a credential works'));
    return { ...session, attempt };
  } catch (error) {
    await session?.link.end();
    const failure = toFailure(error, attempt);
    await noteRejection(access, failure);
    throw new PatchbayError(failure.code, attempt.clean(failure.message), {
      ...failure.details,
      hint: failure.details.hint && attempt.clean(failure.details.hint),
    });
  } finally {
    attempt.deadline.clear();
  }
}
