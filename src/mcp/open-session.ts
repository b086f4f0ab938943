import { resolve } from 'node:path';
import { codeToStart } from '../code/code.js';
import { folderOf } from '../code/files.js';
import type { ServerEntry } from '../config/entry.js';
import { isRemote } from '../config/entry.js';
import { connectTimeoutMs } from '../config/servers.js';
import { inFolder } from '../config/workspace.js';
import { assertAllowed } from '../context/allowed.js';
import type { Context } from '../context/context.js';
import { type Access, accessThrough, plainAccess } from '../credentials/access.js';
import { requireCredential } from '../credentials/manage.js';
import { withOwnCredential } from '../credentials/own.js';
import { deadline, unlessCancelled } from '../system/async.js';
import { PatchbayError } from '../system/errors.js';
import { networkFor } from '../system/guard.js';
import { secretsIn } from '../system/mask.js';
import { redact } from '../system/redact.js';
import { reportTo } from '../system/report.js';
import { toSandbox } from '../system/sandbox/grants.js';
import { cleanText } from '../system/text.js';
import type { SessionSettings } from './channel.js';
import { VERIFYING } from './client-side.js';
import { toFailure, wantedScopeOf } from './diagnose.js';
import { connectRemote } from './remote-session.js';
import { connectOverChannel, type OpenOptions, type Session } from './session.js';

async function connectEntry(
  context: Context,
  entry: ServerEntry,
  settings: SessionSettings,
  options: OpenOptions,
): Promise<Session> {
  if (isRemote(entry)) return connectRemote(entry, settings, options);
  if (entry.transport === 'bundle') {
    const { connectBundle } = await import('./bundle-session.js');
    return connectBundle(context, entry, settings, options);
  }
  const { openStdioChannel } = await import('./stdio-channel.js');
  // From any other folder, `node server.js` could be another project's script.
  const { projectRoot } = context;
  const local = inFolder(entry, projectRoot ?? resolve('.'));
  const placed = projectRoot ? { ...local, cwd: folderOf(context, entry) } : local;
  return connectOverChannel(settings, {
    ...options,
    transportName: 'stdio',
    openChannel: (events) => openStdioChannel(placed, settings, events),
  });
}

/** Remembers that a server refused a credential, so that it is not offered again unasked. */
export async function noteRejection(access: Access, failure: PatchbayError): Promise<void> {
  if (failure.code === 'auth_rejected') await access.report(true, wantedScopeOf(failure));
}

/**
 * Connects to an entry that has passed the rules, within one deadline. The caller ends the session's
 * transport.
 */
export async function openSession(
  context: Context,
  entry: ServerEntry,
  options: OpenOptions,
): Promise<Session> {
  const { limits } = context;
  // Whatever the caller has checked, no denied server is contacted.
  await assertAllowed(context, entry, true);
  const policy = await context.policy();
  const { credential } = await withOwnCredential(context, entry);
  const access = credential
    ? await accessThrough(context, await requireCredential(context, credential))
    : plainAccess();
  access.secrets.push(...secretsIn(entry));
  // Installing has a time limit of its own.
  const wanted = { verifying: options.verifying, secrets: access.variables };
  const { code, start, isNew } = await unlessCancelled(
    () => codeToStart(context, entry, wanted),
    options.signal,
  ).catch((error) => {
    if (!(error instanceof PatchbayError)) throw error;
    throw new PatchbayError(error.code, redact(error.message, access.secrets), error.details);
  });
  const timeoutMs = options.timeoutMs ?? connectTimeoutMs(entry, limits);
  const late = (): PatchbayError =>
    new PatchbayError('timeout', `The server did not list its tools within ${timeoutMs} ms.`, {
      hint: 'Try again. If it is only slow, raise connectionTimeoutMs.',
    });
  const settings: SessionSettings = {
    access,
    start,
    client: options.client ?? VERIFYING,
    headers: isRemote(entry) ? entry.headers : undefined,
    network: networkFor(context),
    limits,
    policy,
    sandbox: toSandbox(context.sandboxHost, policy.grantsFor(entry)),
    timeoutMs,
    deadline: deadline(timeoutMs, late, options.signal),
    clean: (text, maxChars = limits.errorChars) => cleanText(text, maxChars, access.secrets),
  };
  let session: Session | undefined;
  try {
    session = await connectEntry(context, entry, settings, options);
    await access.report(false).catch(reportTo(context, 'noting that a credential works'));
    if (isNew) await context.codePins.keep(context, entry, code);
    return Object.assign(session, { code });
  } catch (error) {
    await session?.peer.end();
    const failure = toFailure(error, settings);
    await noteRejection(access, failure);
    throw new PatchbayError(failure.code, settings.clean(failure.message), {
      ...failure.details,
      hint: failure.details.hint && settings.clean(failure.details.hint),
    });
  } finally {
    settings.deadline.clear();
  }
}
