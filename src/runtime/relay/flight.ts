import {
  type CallToolResult,
  type InputRequest,
  type InputRequiredResult,
  inputRequired,
  inputResponse,
} from '@modelcontextprotocol/server';
import { randomId } from '../../store/records.js';
import { messageOf } from '../../system/errors.js';
import type { CallProgress } from '../reconnecting-session.js';

// In the newer protocol a question ends the client's request, and the answer comes with a new one.
// A flight is a call that lives on in between, so that the server is not called twice. For the
// older protocol, the SDK turns the same steps into a request to the client.

export type Response = ReturnType<typeof inputResponse>;
export type Step = CallToolResult | InputRequiredResult;

/** The part of the client's present request that a flight uses. */
export interface Leg {
  signal: AbortSignal;
  inputResponses?: Record<string, unknown>;
  progress(progress: CallProgress): void;
}

export interface Flight {
  signal: AbortSignal;
  askClient(request: InputRequest): Promise<Response>;
  progress(progress: CallProgress): void;
}

interface State {
  abort: AbortController;
  leg: Leg;
  /** Steps that no request has carried yet, or the request that waits for one. */
  steps: Step[];
  wake?(): void;
}

const PATIENCE_MS = 30 * 60_000;

/** Gives what starts a call, or goes on with the one that a request's answers belong to. */
export function flights(): (
  leg: Leg,
  work: (flight: Flight) => Promise<CallToolResult>,
) => Promise<Step> {
  const asked = new Map<string, { state: State; respond(response: Response): void }>();

  function push(state: State, step: Step): void {
    state.steps.push(step);
    state.wake?.();
  }

  function askClient(state: State, request: InputRequest): Promise<Response> {
    const key = randomId('ask_');
    return new Promise((resolve) => {
      const giveUp = setTimeout(() => {
        asked.delete(key);
        state.abort.abort();
        resolve({ kind: 'missing' });
      }, PATIENCE_MS).unref();
      function respond(response: Response): void {
        clearTimeout(giveUp);
        asked.delete(key);
        resolve(response);
      }
      asked.set(key, { state, respond });
      push(state, inputRequired({ inputRequests: { [key]: request } }));
    });
  }

  function resume(leg: Leg): State | undefined {
    for (const key of Object.keys(leg.inputResponses ?? {})) {
      const waiting = asked.get(key);
      if (!waiting) continue;
      waiting.state.leg = leg;
      waiting.respond(inputResponse(leg.inputResponses, key));
      return waiting.state;
    }
    return undefined;
  }

  function start(leg: Leg, work: (flight: Flight) => Promise<CallToolResult>): State {
    const state: State = { abort: new AbortController(), leg, steps: [] };
    const flight: Flight = {
      signal: state.abort.signal,
      askClient: (request) => askClient(state, request),
      progress: (progress) => state.leg.progress(progress),
    };
    work(flight).then(
      (result) => push(state, result),
      (error) =>
        push(state, { content: [{ type: 'text', text: messageOf(error) }], isError: true }),
    );
    return state;
  }

  return async (leg, work) => {
    const state = resume(leg) ?? start(leg, work);
    const cancel = (): void => state.abort.abort();
    leg.signal.addEventListener('abort', cancel);
    if (state.steps.length === 0) {
      await new Promise<void>((resolve) => {
        state.wake = resolve;
      });
    }
    leg.signal.removeEventListener('abort', cancel);
    return state.steps.shift() as Step;
  };
}
