/** What happened. No event holds a secret, or a call's arguments or result. */
export type EventDetails =
  | { type: 'config.write'; revision: string; configHash: string; servers: string[] }
  | { type: 'server.verify'; server: string; ok: boolean; code?: string; durationMs: number }
  | {
      type: 'tool.call';
      server: string;
      tool: string;
      ok: boolean;
      code?: string;
      durationMs: number;
      /** The approval that let it run, or else the request that it waits for. */
      requestId?: string;
    }
  /** Any other request of a running agent, such as `resources/read`. */
  | {
      type: 'server.request';
      server: string;
      method: string;
      ok: boolean;
      code?: string;
      durationMs: number;
      requestId?: string;
    }
  /** A guarded call was let through or stopped, by `approve` or by the answer to its request. */
  | {
      type: 'tool.approval';
      server: string;
      tool: string;
      approved: boolean;
      via: 'callback' | 'request';
      requestId: string;
      answeredBy?: string;
      answeredAt?: string;
    }
  | {
      type: 'credential.change';
      credentialId: string;
      change: 'added' | 'replaced' | 'renamed' | 'bound' | 'removed';
    }
  /** A tool differs from its pin or, where none is enforced, from what was known of it. */
  | { type: 'tool.changed'; server: string; tool: string; withheld: boolean }
  | { type: 'pins.record'; tools: { server: string; tool: string; change: string }[] }
  | { type: 'policy.deny'; server?: string; tools?: string[]; reason: string }
  /** A request for an approval names its `server` and `tool`. */
  | { type: 'request.open'; requestId: string; kind: string; server?: string; tool?: string }
  | {
      type: 'request.answer';
      requestId: string;
      kind: string;
      status: string;
      /** For an approval or a consent. */
      approved?: boolean;
      answeredBy?: string;
      server?: string;
      tool?: string;
    }
  /** `error` is what a store or a callback threw, as it was thrown. */
  | { type: 'error'; error: unknown; during: string };

export type PatchbayEvent = EventDetails & {
  /** An ISO time. */
  at: string;
  scope: string;
  user?: string;
  actor: string;
  /** The config's id, where it has one. */
  agent?: string;
  session?: string;
};

export type OnEvent = (event: PatchbayEvent) => unknown;

/** Who an event is about, and who listens. A context is one. */
export interface Emitter {
  onEvent?: OnEvent;
  scope: string;
  user?: string;
  actor: string;
  session?: string;
  config?: { readonly id?: string };
}
