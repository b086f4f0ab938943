import { Hono, type Context as HonoContext } from 'hono';
import { OPERATOR } from '../context/trust.js';
import type { Core } from '../core.js';
import { openCore } from '../core.js';
import type { PatchbayOptions } from '../options.js';
import type { Patchbay } from '../patchbay.js';
import { coreOf } from '../patchbay.js';
import { type Store, SYSTEM_SCOPE } from '../store/store.js';
import { lazy, within } from '../system/async.js';
import { invalidInput, messageOf, PatchbayError } from '../system/errors.js';
import { showUrl } from '../system/fetch.js';
import { maskSecrets } from '../system/mask.js';
import { reportTo } from '../system/report.js';
import { Shares } from '../system/shares.js';
import type { Agents } from './agents.js';
import { agentsInFolder, agentsInStore } from './agents.js';
import { type Api, handlerOf, oauthCallback, ROUTES } from './api.js';
import { holderOf, hostedFor } from './bundle-mount.js';
import { type AuthOptions, createCallers } from './callers.js';
import { CONSOLE_FILES, consoleFile } from './console-files.js';
import type { EventFeed } from './event-feed.js';
import { createEventFeed } from './event-feed.js';
import { type GateOptions, gate, tokenOf, trustedOrigins } from './gate.js';
import { type AgentStores, agentsOfHost } from './host-agents.js';
import { json, problemOf } from './problem.js';
import { LINK_PATH, linkPage } from './request-link.js';

export type { Identity } from './callers.js';

export type { AgentStores } from './host-agents.js';

export interface HandlerOptions extends PatchbayOptions, AuthOptions, GateOptions {
  /** Serves this instance, whose options then hold. It stays yours to close. */
  patchbay?: Patchbay;
  /** The path below which the handler is mounted, such as `/patchbay`. `publicUrl` includes it. */
  basePath?: string;
  /** Keeps agents as files in this folder, and not in the store. */
  agentsDir?: string;
  /** Serves the agents of your own config stores, and not those in the store. */
  agentStores?: AgentStores;
  /**
   * How many requests may verify at once. As many again are kept in reserve for scopes that have
   * few running. Default: 32.
   */
  maxVerifications?: number;
  /** Ends the event streams. Abort it before closing your server, which would wait for them. */
  signal?: AbortSignal;
  /** Called once for each request. An event holds no query, header or body. */
  log?(event: Record<string, unknown>): void;
}

export interface Handler {
  fetch(request: Request): Promise<Response>;
  close(): Promise<void>;
}

const READY_WITHIN_MS = 2000;

/** A database that hangs counts as away, long before its driver gives up. */
async function readiness(store: Store): Promise<Response> {
  const answer = await within(store.list(SYSTEM_SCOPE, 'keyring'), READY_WITHIN_MS);
  if (answer) return json({ status: 'ready' });
  throw new PatchbayError('store_error', 'The store does not answer.', {
    hint: 'Check that the database runs and can be reached.',
  });
}

function agentsOf({ store, limits }: Core, { agentStores, agentsDir }: HandlerOptions): Agents {
  if (agentStores) return agentsOfHost(agentStores);
  return agentsDir ? agentsInFolder(agentsDir, limits) : agentsInStore(store);
}

/** The core's events, until the handler or the core is closed. */
function feedOf(core: Core, ending: AbortSignal | undefined): EventFeed {
  const feed = createEventFeed(core.store, (error) =>
    reportTo(core.contextFor({}, OPERATOR), 'streaming events')(error),
  );
  const close = lazy(async () => {
    unlisten();
    ending?.removeEventListener('abort', feed.endReaders);
    await feed.close();
  });
  const unlisten = core.listen({ onEvent: feed.publish, close });
  ending?.addEventListener('abort', feed.endReaders);
  return { ...feed, close };
}

/**
 * The REST API, the console and the bundles, as a fetch handler for any server.
 *
 * @example
 * const handler = createHandler({ patchbay, basePath: '/patchbay', authenticate: tenantOf });
 * app.all('/patchbay/*', (c) => handler.fetch(c.req.raw));
 */
export function createHandler(options: HandlerOptions): Handler {
  const { log, agentsDir, authenticate, maxVerifications = 32 } = options;
  if (!options.token && !options.toolsToken && !authenticate) {
    throw invalidInput('createHandler needs a token or authenticate.');
  }
  if (agentsDir && options.agentStores) {
    throw invalidInput('createHandler takes agentsDir or agentStores, not both.');
  }
  const returnOrigins = trustedOrigins(options);
  const basePath = (options.basePath ?? '').replace(/\/$/, '');
  const publicUrl = options.publicUrl && showUrl(options.publicUrl).replace(/\/$/, '');
  const core = options.patchbay ? coreOf(options.patchbay) : openCore(options);
  const events = feedOf(core, options.signal);
  const api: Api = {
    core,
    events,
    returnOrigins,
    callers: createCallers(core, options, publicUrl),
    agents: agentsOf(core, options),
    baseUrl: (c) => publicUrl ?? new URL(c.req.url).origin + basePath,
    verifications: new Shares(maxVerifications),
  };
  const document = lazy(async () => ({
    ...(await import('./openapi.js')).openApiDocument(),
    servers: [{ url: (publicUrl ? new URL(publicUrl).pathname : basePath) || '/' }],
  }));

  async function bundleEndpoint(c: HonoContext): Promise<Response> {
    const [name = '', authorization] = [c.req.param('name'), c.req.header('authorization')];
    const token = tokenOf(authorization);
    const caller = token.startsWith('pbb_')
      ? undefined
      : await api.callers.identify(c.req.raw, authorization);
    if (caller?.user !== undefined) {
      throw new PatchbayError('forbidden', 'A user has only their own requests and credentials.');
    }
    if (caller?.toolsOnly) {
      throw new PatchbayError('forbidden', 'This token opens only the tools routes.');
    }
    const context = caller
      ? api.callers.contextOf(caller)
      : await holderOf(core.store, token, name, api.callers.contextOf);
    const { mcpEndpoint } = await import('./bundle-host.js');
    const hosted = await hostedFor(context, name).catch((error) =>
      Promise.reject(
        error?.code === 'not_found' ? new PatchbayError('no_route', error.message) : error,
      ),
    );
    return mcpEndpoint(hosted)(c.req.raw);
  }

  const app = new Hono<{ Variables: { scope: string } }>().basePath(basePath);
  app.get('/health', () => json({ status: 'ok' }));
  app.get('/ready', () => readiness(core.store));
  if (log) {
    app.use(async (c, next) => {
      const startedAt = performance.now();
      await next();
      const { method, path } = c.req;
      const { status } = c.res;
      const ms = Math.round(performance.now() - startedAt);
      const error = status >= 500 && c.error ? maskSecrets(messageOf(c.error)) : undefined;
      log({
        time: new Date().toISOString(),
        level: status >= 500 ? 'error' : 'info',
        method,
        path,
        status,
        ms,
        scope: c.get('scope'),
        error,
      });
    });
  }
  // A host that authenticates by itself also knows its own names.
  const hostnames = options.hostnames ?? (authenticate && !publicUrl ? ['*'] : []);
  app.use(gate({ ...options, hostnames }, basePath + LINK_PATH));
  for (const route of ROUTES) {
    app.on(route.method, `/v1${route.path.replace(/\{(\w+)\}/g, ':$1')}`, handlerOf(route, api));
  }
  app.get('/v1/oauth/callback', (c) => oauthCallback(api, c.req.url));
  app.on(['GET', 'POST'], LINK_PATH, (c) => linkPage(core, api.callers, c.req.raw, api.baseUrl(c)));
  app.all('/bundles/:name/mcp', bundleEndpoint);
  app.get('/openapi.json', async () => json(await document()));
  // The console's links are relative, so its own address has to end in a slash.
  if (basePath) app.get('/', (c) => c.redirect(`${basePath}/`));
  for (const [path, file] of Object.entries(CONSOLE_FILES)) {
    app.get(`/${path}`, () => consoleFile(file));
  }
  app.notFound((c) =>
    c.req.path === `${basePath}/`
      ? consoleFile(CONSOLE_FILES[''])
      : problemOf(
          new PatchbayError('no_route', 'There is no such route.', { hint: 'See /openapi.json.' }),
        ),
  );
  app.onError((error) => {
    const problem = problemOf(error);
    if (problem.status >= 500) reportTo(core.contextFor({}, OPERATOR), 'an HTTP request')(error);
    return problem;
  });
  async function close(): Promise<void> {
    await events.close();
    if (!options.patchbay) await core.close();
  }
  return { fetch: async (request) => app.fetch(request), close };
}
