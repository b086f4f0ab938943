// Before 2026-07-28 a server's question need not say which call it belongs to. With several calls
// under way, one that cannot be answered at once is refused under a mark. The call that then ends
// with that mark is the one that asked.

import { setTimeout as sleep } from 'node:timers/promises';
import { INTERNAL_ERROR, ProtocolError, RELATED_TASK_META_KEY } from '@modelcontextprotocol/client';
import type { Asking } from '../mcp/client-side.js';
import { randomId } from '../store/records.js';
import { unlessAborted } from '../system/async.js';
import type { JsonObject } from '../system/json.js';
import { valueAt } from '../system/json.js';
import type { Sent } from './exchange.js';

interface Refused {
  mark: string;
  params: JsonObject;
  at: number;
  /** The calls that may have asked it. */
  among: Set<Sent>;
}

/** A server may swallow the mark. Then it is the call that ends this soon, or else the last. */
const SOON_MS = 2000;
const FOR_THE_MARK_MS = 200;

export interface Questions {
  answer(calls: Sent[], method: string, params: JsonObject, asking: Asking): Promise<JsonObject>;
  /** For a call that has ended with this outcome: its question that was refused, if any. */
  refusedTo(call: Sent, outcome: unknown): Promise<JsonObject | undefined>;
}

export function trackQuestions(): Questions {
  const refused = new Set<Refused>();

  return {
    async answer(calls, method, params, { signal, owner }) {
      const taskId = valueAt(params, ['_meta', RELATED_TASK_META_KEY, 'taskId']);
      const known = calls.find((call) => call === owner || (taskId && call.taskId === taskId));
      const among = known ? [known] : calls;
      const { exchange, abort } = among.at(-1) as Sent;
      const { dialogue } = exchange;
      const answering =
        among.length > 1
          ? dialogue.answerAtOnce(method, params, signal)
          : dialogue.answer(method, params, signal).catch((error) => {
              if (error instanceof ProtocolError) throw error;
              abort.abort(error);
              return { action: 'cancel' };
            });
      const waiting = unlessAborted<JsonObject | undefined>(answering, signal);
      const result = await among.reduce((work, { clock }) => clock.pauseFor(work), waiting);
      if (result) return result;
      const mark = randomId('question_');
      refused.add({ mark, params, at: Date.now(), among: new Set(among) });
      throw new ProtocolError(INTERNAL_ERROR, `The person will answer later (${mark}).`);
    },

    async refusedTo(call, outcome) {
      const possible = [...refused].filter(({ among }) => among.delete(call));
      if (possible.length === 0) return undefined;
      const text = outcome instanceof Error ? outcome.message : JSON.stringify(outcome);
      let found = possible.find(({ mark }) => text.includes(mark));
      if (!found) {
        const likely = possible.filter(({ at, among }) => !among.size || Date.now() - at < SOON_MS);
        if (likely.length > 0) await sleep(FOR_THE_MARK_MS);
        found = likely.find((each) => refused.has(each));
      }
      for (const each of possible) if (each === found || !each.among.size) refused.delete(each);
      return found?.params;
    },
  };
}
