import type { ConfigStore } from '../config/store.js';
import type { Context } from '../context/context.js';
import { OPERATOR, TENANT } from '../context/trust.js';
import type { Core } from '../core.js';
import type { CallerOptions } from '../options.js';
import { DEFAULT_SCOPE } from '../store/store.js';
import { bundleUrl, publishBundle } from './bundle-mount.js';
import { tokenMatcher, tokenOf, unauthorized } from './gate.js';

export interface Identity {
  scope: string;
  /**
   * A person within the scope, who may answer their own requests and manage their own credentials,
   * and nothing else. With `toolsOnly`, it is a model that works for that person.
   */
  user?: string;
  /** Who is editing, for the history. */
  actor?: string;
  /** Limits the caller to the `tools/` routes and the skill, as befits a model. */
  toolsOnly?: boolean;
}

export interface AuthOptions {
  /** The operator's token. */
  token?: string;
  /**
   * A token for a model, in the default scope, which opens only the `tools/` routes and the skill.
   */
  toolsToken?: string;
  /**
   * Tells whose request this is, as a scope or more. That caller has a tenant's trust. Nothing
   * gives a 401.
   */
  authenticate?(
    request: Request,
  ): Promise<Identity | string | null | undefined> | Identity | string | null | undefined;
}

export type HttpCaller = Identity & { tenant: boolean };

export function createCallers(
  core: Core,
  options: AuthOptions & CallerOptions,
  publicUrl: string | undefined,
) {
  const [isOperator, isModel] = [tokenMatcher(options.token), tokenMatcher(options.toolsToken)];

  async function identify(
    request: Request,
    authorization: string | undefined,
  ): Promise<HttpCaller> {
    const token = tokenOf(authorization);
    if (isOperator(token)) return { scope: DEFAULT_SCOPE, tenant: false };
    if (isModel(token)) return { scope: DEFAULT_SCOPE, tenant: false, toolsOnly: true };
    const given = await options.authenticate?.(request);
    const identity = typeof given === 'string' ? { scope: given } : given;
    // A hook that forgets the scope must not land its caller in the default one.
    if (!identity?.scope) throw unauthorized();
    const lacksUser = 'user' in identity && !identity.user;
    if (lacksUser && identity.scope === DEFAULT_SCOPE) throw unauthorized();
    return { ...identity, tenant: true };
  }

  function contextOf({ scope, user, actor, tenant }: HttpCaller, config?: ConfigStore): Context {
    const context = core.contextFor(
      { scope, user, actor, config, credentials: options.credentials },
      tenant ? TENANT : OPERATOR,
    );
    // The Host header is the caller's to choose, so without a public URL we do not know where our
    // bundles are.
    if (!publicUrl) return context;
    context.requestUrl ??= (id) => `${publicUrl}/#/requests/${id}`;
    context.network.ownPrefix = `${publicUrl}/bundles/`;
    context.publishBundle = (bundle) =>
      publishBundle(context, bundle, bundleUrl(publicUrl, bundle));
    return context;
  }

  return { identify, contextOf };
}

export type Callers = ReturnType<typeof createCallers>;
