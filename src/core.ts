import { dirname, join, resolve } from 'node:path';
import { createBundleLibrary } from './bundles/library.js';
import { findProject } from './clients/project/find.js';
import type { Project } from './clients/project/project.js';
import { fileBehind } from './config/file.js';
import type { AgentConfig } from './config/schema.js';
import type { ConfigStore } from './config/store.js';
import { NO_AGENT, underLimits } from './config/store.js';
import type { App, Caller, Context } from './context/context.js';
import type { SearchSource } from './context/listing.js';
import type { Trust } from './context/trust.js';
import { modelFor } from './context/trust.js';
import { visibleTo } from './credentials/owner.js';
import { createVault } from './credentials/vault.js';
import type { CallerOptions, PatchbayOptions } from './options.js';
import { policyReader } from './policy/operator/active.js';
import { codePins } from './policy/pins/code-pins.js';
import type { Agent, OpenOptions } from './runtime/agent.js';
import { createPool } from './runtime/pool.js';
import type { ReconnectingSession } from './runtime/reconnecting-session.js';
import { type AuditPage, type AuditQuery, readAudit } from './store/audit/read.js';
import { createRecorder } from './store/audit/recorder.js';
import type { KeySource } from './store/keyring.js';
import { createKeyring, NO_KEYRING } from './store/keyring.js';
import { memoryStore } from './store/memory.js';
import { sqliteStore } from './store/sqlite.js';
import { DEFAULT_SCOPE } from './store/store.js';
import { lazy, manyListeners } from './system/async.js';
import { invalidInput } from './system/errors.js';
import type { PatchbayEvent } from './system/events.js';
import { compact } from './system/json.js';
import { DEFAULT_LIMITS } from './system/limits.js';
import { IN_APP } from './system/next-step.js';
import { defaultHome, realPath } from './system/paths.js';
import { pausable } from './system/pause.js';
import { createSweeper } from './write/retention.js';

interface Listener {
  onEvent(event: PatchbayEvent): void;
  /** Called while the store is still open. */
  close(): Promise<void>;
}

/** What is opened once and shared by every request. */
export interface Core extends App {
  keySource: KeySource;
  home: string;
  /** Free of I/O, so it is called for each request. */
  contextFor(caller: CallerOptions & { config?: ConfigStore }, trust: Trust): Context;
  /** Runs the agent of this config on the pool's connections. */
  connect(context: Context, config: AgentConfig, options: OpenOptions): Promise<Agent>;
  /** A page of a scope's trail, with all that this core has recorded so far. */
  audit(scope: string, query: AuditQuery): Promise<AuditPage>;
  /** Adds a listener beside the host's, until the function that it gives is called. */
  listen(listener: Listener): () => void;
  close(): Promise<void>;
}

/** What the command gives besides. */
export interface CoreOptions extends PatchbayOptions, Partial<Pick<App, 'front' | 'afterWrite'>> {
  /** The project that all its agents are in, or `null` for none. Default: that of each one's file. */
  project?: Project | null;
}

const HOUR_MS = 3600_000;
const loadRuntime = lazy(() => import('./runtime/agent.js'));

function checkName(what: string, name: unknown): void {
  if (typeof name === 'string' && /^[^\0]{1,200}$/.test(name)) return;
  throw invalidInput(`A ${what} must be a text of 1 to 200 characters.`);
}

/** The same agent and scope, with the trust of a model that works for this caller. */
export function asModel(context: Context): Context {
  const trust = modelFor(context.trust);
  const isNamed = ![context.trust.name, trust.name].includes(context.actor);
  return { ...context, trust, actor: isNamed ? `${trust.name} for ${context.actor}` : trust.name };
}

/** Wires the parts together. Nothing is opened, read or loaded until it is used. */
export function openCore(options: CoreOptions): Core {
  const home = options.home ?? defaultHome();
  const store = options.store ?? sqliteStore(join(home, 'patchbay.db'));
  const key = options.secretKey || process.env.PATCHBAY_SECRET_KEY;
  const keySource = key ? { key } : { file: join(home, 'secret.key') };
  const keyring = createKeyring(store, keySource);
  const limits = { ...DEFAULT_LIMITS, ...compact(options.limits ?? {}) };
  const bundles = createBundleLibrary(options, home);
  const readPolicy = policyReader(options.policy === undefined ? [] : [options.policy].flat());
  const closing = manyListeners();
  const pool = createPool<ReconnectingSession>(options.pool);
  const agents = new Set<Agent>();
  const sweeper = createSweeper(store, options.retention, options.onEvent);
  const tellHost = sweeper?.onEvent ?? options.onEvent;
  const recorder = options.audit ? createRecorder(store, tellHost) : undefined;
  const listeners = new Set<Listener>();

  function onEvent(event: PatchbayEvent): unknown {
    // These come first, since the host's listener may throw or change the event.
    for (const listener of listeners) listener.onEvent(event);
    return (recorder?.onEvent ?? tellHost)?.(event);
  }

  function listen(listener: Listener): () => void {
    listeners.add(listener);
    return () => void listeners.delete(listener);
  }

  const app: App = {
    store,
    memory: memoryStore(),
    keyring,
    bundles,
    limits,
    network: {
      allowHosts: options.network?.allowHosts,
      caFile: options.network?.caFile,
      clientCertificates: options.network?.clientCertificates,
    },
    sandboxHost: { home: resolve(home), wrapper: options.sandboxCommand },
    codePins,
    trySecret: async (...given) => (await import('./policy/try-secret.js')).tryAnswer(...given),
    projectRoot: options.project?.root,
    writablePaths: options.writablePaths ?? ['/mcpServers'],
    agentSchema: options.agentSchema,
    oauth: options.oauth,
    results: options.results ?? 'compact',
    front: options.front ?? IN_APP,
    requestTtlMs: options.requestTtlMs ?? HOUR_MS,
    requestUrl: options.requestUrl,
    onEvent,
    storeTrail: recorder?.flush,
    afterWrite: options.afterWrite,
  };

  async function projectOf(config: ConfigStore): Promise<Project | undefined> {
    if (options.project !== undefined) return options.project ?? undefined;
    const file = fileBehind(config);
    return file ? findProject(dirname(file)) : undefined;
  }

  async function sourcesFor(caller: Caller): Promise<SearchSource[]> {
    const { allSources } = await import('./registry/sources.js');
    const library = options.bundles?.length ? bundles : undefined;
    return allSources({ ...options, store, limits, library }, caller);
  }

  const contextFor: Core['contextFor'] = (caller, trust) => {
    const { config = NO_AGENT, scope = DEFAULT_SCOPE, user, actor = trust.name } = caller;
    const { credentials = options.credentials, ask = options.ask } = caller;
    checkName('scope', scope);
    if (user !== undefined) checkName('user', user);
    const ownVault = typeof credentials === 'function' ? credentials(scope) : credentials;
    // A host with its own vault and store must not get a key file on its disk.
    const ring = ownVault && options.store && !key ? NO_KEYRING : keyring;
    const vault = ownVault ?? createVault({ store, scope, user }, ring);
    const project = lazy(() => projectOf(config));
    const context: Context = {
      ...app,
      keyring: ring,
      scope,
      user,
      actor,
      trust,
      credentials: visibleTo({ scope, user }, vault),
      policy: async () => readPolicy(context, await project()),
      sources: () => sourcesFor(context),
      // A server's question is asked anew when its call is made again.
      ask: ask && pausable(ask, ({ kind, id }) => (kind === 'elicitation' ? undefined : id)),
      signal: closing.signal,
      agent: config.id ?? 'default',
      config: underLimits(config, options.limits),
      async isProjectAgent() {
        const agents = (await project())?.agents ?? [];
        return agents.some((path) => realPath(path) === fileBehind(config));
      },
    };
    return context;
  };

  const connect: Core['connect'] = async (context, config, given) => {
    const { openAgent } = await loadRuntime();
    const maxCallMs = given.maxCallMs ?? options.maxCallMs;
    const { agent } = await openAgent(context, config, { ...given, maxCallMs }, pool);
    agents.add(agent);
    const { close } = agent;
    return Object.assign(agent, { close: () => close().finally(() => agents.delete(agent)) });
  };

  async function audit(scope: string, query: AuditQuery): Promise<AuditPage> {
    checkName('scope', scope);
    await recorder?.flush();
    return readAudit({ store, scope }, query);
  }

  async function close(): Promise<void> {
    await Promise.all([...agents].map((agent) => agent.close()));
    await pool.close();
    closing.abort();
    await bundles.close();
    await recorder?.close();
    await sweeper?.close();
    for (const listener of listeners) await listener.close();
    if (!options.store) await store.close();
  }

  return { ...app, keySource, home, contextFor, connect, audit, listen, close };
}
