import type { RemoteEntry } from '../config/entry.js';
import { maskSecrets } from '../config/mask.js';
import { plainAccess } from '../credentials/access.js';
import { PatchbayError } from '../system/errors.js';
import { showUrl } from '../system/fetch.js';
import { redact } from '../system/text.js';
import type { Attempt } from './channel.js';
import { type HttpTransport, openHttpChannel, SPEAKS_SSE } from './http/channel.js';
import {
  type ClientSetup,
  type Progress,
  type Session,
  type Try,
  tryRoute,
  withFallback,
} from './session.js';

const isAuth = (error: PatchbayError): boolean => error.code.startsWith('auth_');

/** Only these say "not this way". After a 401, a 5xx or a dead socket, another try would just hide the real cause. */
function suggestsOtherTransport(error: PatchbayError, transport: HttpTransport): boolean {
  if (error.cause === SPEAKS_SSE || [400, 404, 405].includes(error.details.status ?? 0))
    return true;
  return transport === 'sse' && ['not_mcp', 'protocol'].includes(error.code);
}

function tryUrl(url: string, given: HttpTransport, attempt: Attempt, setup: ClientSetup): Try {
  const other = given === 'sse' ? 'streamableHttp' : 'sse';
  const progress: Progress = {};
  const otherProgress: Progress = {};
  const by = (transport: HttpTransport, made: Progress): Try =>
    tryRoute(
      { ...setup, transport, open: (events) => openHttpChannel(url, transport, attempt, events) },
      attempt,
      made,
    );
  return withFallback(by(given, progress), by(other, otherProgress), {
    afterFailure: (error) =>
      !progress.greeted && suggestsOtherTransport(error as PatchbayError, given),
    // A Streamable HTTP server may hold the GET open and never name an endpoint.
    afterMs: Math.min(1500, attempt.timeoutMs / 4),
    stuck: () => !progress.opened,
    combine(a, b) {
      const [first, second] = [a, b] as [PatchbayError, PatchbayError];
      const telling =
        isAuth(second) || (other === 'sse' ? otherProgress.opened : otherProgress.greeted)
          ? second
          : first;
      const message = `As ${given}: ${first.message} As ${other}: ${second.message}`;
      return new PatchbayError(telling.code, message, { ...telling.details, cause: telling.cause });
    },
  });
}

/** Where a server usually is when it is not at the given path. */
function neighbours(url: string): string[] {
  const { pathname } = new URL(url);
  const swapped = pathname.replace(/\/(mcp|sse)\/?$/, (_, last) =>
    last === 'mcp' ? '/sse' : '/mcp',
  );
  const slashed = pathname.endsWith('/') ? pathname.slice(0, -1) : `${pathname}/`;
  const paths =
    pathname === '/' ? ['/mcp', '/sse'] : [slashed, swapped].filter((path) => path !== pathname);
  return paths.map((path) => Object.assign(new URL(url), { pathname: path }).href);
}

async function tryNeighbours(
  entry: RemoteEntry,
  failure: PatchbayError,
  attempt: Attempt,
  setup: ClientSetup,
): Promise<Session> {
  for (const url of neighbours(entry.url)) {
    // A guess is no reason to send a credential to a path that it is not bound to.
    const access = attempt.access.mayGoTo(url) ? attempt.access : plainAccess();
    try {
      const session = await tryUrl(
        url,
        'streamableHttp',
        { ...attempt, access },
        setup,
      )(attempt.deadline.signal);
      if (access === attempt.access) return { ...session, moved: true };
      await session.link.end(); // It worked without the credential, which says nothing of how it works with it.
    } catch (error) {
      if (!isAuth(error as PatchbayError)) continue;
    }
    const hint = `An MCP server answers at ${showUrl(url)}. Verify that URL instead.`;
    throw new PatchbayError(failure.code, failure.message, { ...failure.details, hint });
  }
  throw failure;
}

/** Connects to a remote server by whichever transport and nearby URL works, and warns when that is not the given one. */
export async function connectRemote(
  entry: RemoteEntry,
  attempt: Attempt,
  setup: ClientSetup,
  guess: boolean,
): Promise<Session> {
  const session = await tryUrl(
    entry.url,
    entry.transport,
    attempt,
    setup,
  )(attempt.deadline.signal).catch((error: PatchbayError) => {
    const atRoot = new URL(entry.url).pathname === '/' && error.code === 'not_mcp';
    if (!guess || !(atRoot || error.code === 'not_found') || attempt.deadline.signal.aborted)
      throw error;
    return tryNeighbours(entry, error, attempt, setup);
  });
  // A redirect may put the secret into the URL. Such an address is neither shown nor written.
  const unseen = attempt.access.secrets.filter((secret) => !entry.url.includes(secret));
  if (redact(session.url ?? '', unseen) !== session.url)
    Object.assign(session, { url: entry.url, moved: false });
  if (session.transport !== entry.transport) {
    const message = `The server does not work with transport "${entry.transport}" but with "${session.transport}". Write that one.`;
    session.warnings.push({ code: 'transport_changed', message });
  }
  if (session.url !== entry.url) {
    const message = attempt.clean(
      `The server is at ${maskSecrets(session.url)} and not at the given URL. Write that one.`,
    );
    session.warnings.push({ code: 'url_changed', message });
  }
  return { ...session, moved: session.moved || session.transport !== entry.transport };
}
