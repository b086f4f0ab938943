import type { Peer } from '../mcp/peer.js';
import { ignore } from '../system/async.js';
import type { JsonObject } from '../system/json.js';
import type { Exchange } from './exchange.js';

// Subscriptions and the log level outlast a session, and each revision asks for them in its own way.

export interface Standing {
  /** Carries out such a request, and gives `undefined` for any other. `send` sends it as it is. */
  handle(
    peer: Peer,
    exchange: Exchange,
    send: () => Promise<JsonObject>,
  ): Promise<JsonObject> | undefined;
  /** Tells a new session. */
  restore(peer: Peer): void;
}

interface Wanted {
  subscriptions: Map<unknown, { users: number; end: AbortController }>;
  level?: string;
}

/** By pool and slot, since a new credential or new roots replace a slot's whole connection. */
const wanted = new WeakMap<object, Map<string, Wanted>>();

export function standingOf(pool: object, slot: string): Standing {
  const slots = wanted.get(pool) ?? new Map<string, Wanted>();
  wanted.set(pool, slots);
  function own(): Wanted {
    const found = slots.get(slot) ?? { subscriptions: new Map() };
    slots.set(slot, found);
    return found;
  }

  function listen(peer: Peer, uri: unknown, { signal }: AbortController): void {
    const listening = peer.modern
      ? peer.request(
          'subscriptions/listen',
          { notifications: { resourceSubscriptions: [uri] } },
          { signal },
        )
      : peer.request('resources/subscribe', { uri });
    listening.catch(ignore);
  }

  type Handler = (
    peer: Peer,
    params: JsonObject,
    send: () => Promise<JsonObject>,
  ) => Promise<JsonObject>;
  const handlers: Record<string, Handler> = {
    async 'logging/setLevel'(peer, params, send) {
      const result = peer.modern ? {} : await send();
      peer.logLevel = String(params.level);
      own().level = peer.logLevel;
      return result;
    },
    async 'resources/subscribe'(peer, { uri }, send) {
      const result = peer.modern ? {} : await send();
      const { subscriptions } = own();
      const known = subscriptions.get(uri) ?? { users: 0, end: new AbortController() };
      subscriptions.set(uri, known);
      if (known.users++ === 0 && peer.modern) listen(peer, uri, known.end);
      return result;
    },
    async 'resources/unsubscribe'(peer, { uri }, send) {
      const { subscriptions, level } = own();
      const known = subscriptions.get(uri);
      if (known && --known.users > 0) return {};
      subscriptions.delete(uri);
      if (subscriptions.size === 0 && !level) slots.delete(slot);
      known?.end.abort();
      return peer.modern ? {} : send();
    },
  };

  return {
    handle: (peer, { method, params }, send) =>
      Object.hasOwn(handlers, method) ? handlers[method]?.(peer, params, send) : undefined,
    restore(peer) {
      const { level, subscriptions = [] } = slots.get(slot) ?? {};
      peer.logLevel = level ?? peer.logLevel;
      if (peer.logLevel && !peer.modern && peer.greeting.capabilities.logging) {
        peer.request('logging/setLevel', { level: peer.logLevel }).catch(ignore);
      }
      for (const [uri, { end }] of subscriptions) listen(peer, uri, end);
    },
  };
}
