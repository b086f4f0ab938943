import { ENVIRONMENT, QUERY } from '../config/credential-kinds.js';
import type { RemoteEntry } from '../config/entry.js';
import { placeholderIn } from '../config/url-keys.js';
import { isTemplate, readableTemplate } from '../config/url-template.js';
import type { Access } from '../credentials/access.js';
import { plainAccess } from '../credentials/access.js';
import { PatchbayError, type Warning } from '../system/errors.js';
import { showUrl } from '../system/fetch.js';
import { maskSecrets } from '../system/mask.js';
import { redact } from '../system/redact.js';
import { quote } from '../system/text.js';
import type { OpenChannel, SessionSettings } from './channel.js';
import { withFallback } from './fallback.js';
import { type HttpTransport, openHttpChannel, SPEAKS_SSE } from './http/channel.js';
import {
  type ClientSetup,
  connectOverChannel,
  type OpenOptions,
  type Progress,
  type Session,
} from './session.js';

const WRONG_TRANSPORT_STATUSES = [400, 404, 405];
const OPENING_PATIENCE_MS = 1500;

const isAuth = (error: PatchbayError): boolean => error.code.startsWith('auth_');

/** How servers answer a wrong key in the URL. */
const REFUSALS = [400, 401, 403, 404];

/** After a 401, a 5xx or a dead socket, trying the other transport would only hide the cause. */
function suggestsOtherTransport(error: PatchbayError, transport: HttpTransport): boolean {
  if (error.cause === SPEAKS_SSE) return true;
  if (WRONG_TRANSPORT_STATUSES.includes(error.details.status ?? 0)) return true;
  return transport === 'sse' && ['not_mcp', 'protocol'].includes(error.code);
}

/** Connects to one URL by the given HTTP transport, or else by the other one. */
function connectToUrl(
  url: string,
  given: HttpTransport,
  settings: SessionSettings,
  setup: ClientSetup,
): Promise<Session> {
  const other = given === 'sse' ? 'streamableHttp' : 'sse';
  const progress: Record<HttpTransport, Progress> = { sse: {}, streamableHttp: {} };

  function connectBy(transportName: HttpTransport, signal: AbortSignal): Promise<Session> {
    const openChannel: OpenChannel = (events) =>
      openHttpChannel(url, transportName, settings, events);
    const options = { ...setup, transportName, openChannel, progress: progress[transportName] };
    return connectOverChannel(settings, options, signal);
  }

  /** Tells of both failures. The code is that of the second only if it found a server. */
  function combine(first: PatchbayError, second: PatchbayError): PatchbayError {
    const { channelOpened, handshakeDone } = progress[other];
    const otherAnswered = other === 'sse' ? channelOpened : handshakeDone;
    const main = isAuth(second) || otherAnswered ? second : first;
    const message = `As ${given}: ${first.message} As ${other}: ${second.message}`;
    return new PatchbayError(main.code, message, { ...main.details, cause: main.cause });
  }

  return withFallback(
    {
      first: (signal) => connectBy(given, signal),
      second: (signal) => connectBy(other, signal),
      afterFailure: (error) =>
        !progress[given].handshakeDone && suggestsOtherTransport(error, given),
      // A Streamable HTTP server may hold SSE's GET open and never name an endpoint.
      afterMs: Math.min(OPENING_PATIENCE_MS, settings.timeoutMs / 4),
      isStuck: () => !progress[given].channelOpened,
      combine,
    },
    settings.deadline.signal,
  );
}

/** Where a server usually is when it is not at the given path. */
function nearbyPaths(path: string): string[] {
  if (path === '/') return ['/mcp', '/sse'];
  const slashToggled = path.endsWith('/') ? path.slice(0, -1) : `${path}/`;
  const endingSwapped = path.replace(/\/(mcp|sse)\/?$/, (_, last) =>
    last === 'mcp' ? '/sse' : '/mcp',
  );
  return [slashToggled, endingSwapped].filter((nearby) => nearby !== path);
}

/** Looks for the server at nearby paths, after `failure` at the entry's own URL. */
async function connectNearby(
  entry: RemoteEntry,
  failure: PatchbayError,
  settings: SessionSettings,
  setup: ClientSetup,
): Promise<Session> {
  for (const pathname of nearbyPaths(new URL(entry.url).pathname)) {
    const url = Object.assign(new URL(entry.url), { pathname }).href;
    // A guess is no reason to send a credential to a path that it is not bound to.
    const access = settings.access.mayGoTo(url) ? settings.access : plainAccess();
    try {
      const session = await connectToUrl(url, 'streamableHttp', { ...settings, access }, setup);
      if (access === settings.access) return { ...session, moved: true };
      // It worked without the credential, which does not show that it works with it.
      await session.peer.end();
    } catch (error) {
      if (!isAuth(error as PatchbayError)) continue;
    }
    const hint = `An MCP server answers at ${showUrl(url)}. Verify that URL instead.`;
    throw new PatchbayError(failure.code, failure.message, { ...failure.details, hint });
  }
  throw failure;
}

function suggestsOtherPath({ code }: PatchbayError, url: string): boolean {
  return code === 'not_found' || (code === 'not_mcp' && new URL(url).pathname === '/');
}

function warnOfChanges(
  { transportName, url, warnings, settings }: Session,
  entry: RemoteEntry,
): void {
  if (transportName !== entry.transport) {
    const message =
      `The server does not work with transport "${entry.transport}" ` +
      `but with "${transportName}". Write that one.`;
    warnings.push({ code: 'transport_changed', message });
  }
  if (url !== entry.url) {
    const shown = maskSecrets(url);
    const message = `The server is at ${shown} and not at the given URL. Write that one.`;
    warnings.push({ code: 'url_changed', message: settings.clean(message) });
  }
}

/** Connects by whichever transport and nearby URL works, and warns if the entry names another. */
export async function connectRemote(
  entry: RemoteEntry,
  settings: SessionSettings,
  options: OpenOptions,
): Promise<Session> {
  const connecting = connectToUrl(entry.url, entry.transport, settings, options);
  const session = await connecting.catch((failure: PatchbayError) => {
    const error = blamePlaceholder(failure, entry.url, settings.access);
    const mayGuess = (options.guess ?? options.verifying) && !settings.deadline.signal.aborted;
    // Only the very template may be filled.
    if (isTemplate(entry.url)) throw error;
    // A path that nobody has named is on no allow list.
    if (!mayGuess || settings.policy.hasAllowList || !suggestsOtherPath(error, entry.url))
      throw error;
    return connectNearby(entry, error, settings, options);
  });
  // A redirect may put a secret into the URL. Such an address is neither shown nor written.
  const otherSecrets = settings.access.secrets.filter((secret) => !entry.url.includes(secret));
  if (redact(session.url ?? '', otherSecrets) !== session.url) {
    session.url = entry.url;
    session.moved = false;
  }
  if (session.url && session.url !== entry.url) session.url = readableTemplate(session.url);
  warnOfChanges(session, entry);
  session.warnings.push(...placeholderWarnings(entry.url, settings.access));
  return { ...session, moved: session.moved || session.transportName !== entry.transport };
}

function adviceFor(url: string, access: Access): { type: string; why: string } | undefined {
  const found = access.credential ? undefined : placeholderIn(url);
  if (!found) return undefined;
  if (found.parameter === undefined) {
    const why =
      'The path holds a placeholder for a key. Write ${API_KEY} in its place, and let a credential give that variable.';
    return { type: ENVIRONMENT, why };
  }
  const why =
    `The parameter ${quote(found.parameter)} holds a placeholder for a key. Take it out of the ` +
    `url, and let a credential of type ${QUERY} give it, with its name as headerName.`;
  return { type: QUERY, why };
}

/** The failure, put down to a placeholder in the URL if there is one. */
function blamePlaceholder(error: PatchbayError, url: string, access: Access): PatchbayError {
  const refused = REFUSALS.includes(error.details?.status ?? 0) && error.code !== 'blocked';
  const advice = refused && adviceFor(url, access);
  if (!advice) return error;
  return new PatchbayError('auth_required', error.message, {
    ...error.details,
    credentialType: advice.type,
    next: { do: 'addCredential', ...advice },
  });
}

/** For a server that lists its tools to anyone, and looks at the key only for a call. */
function placeholderWarnings(url: string, access: Access): Warning[] {
  const advice = adviceFor(url, access);
  return advice ? [{ code: 'placeholder_in_url', message: advice.why }] : [];
}
