// One request from its sending to its last result: through rounds of questions, and as a task.

import { setTimeout as sleep } from 'node:timers/promises';
import { rpcErrorOf } from '../mcp/diagnose.js';
import { mirroredHeaders } from '../mcp/http/mirror.js';
import type { RequestOptions } from '../mcp/peer.js';
import { fromWire } from '../mcp/peer.js';
import type { Session } from '../mcp/session.js';
import type { ServerTool } from '../mcp/tool-list.js';
import { ignore, unlessAborted } from '../system/async.js';
import { PatchbayError } from '../system/errors.js';
import type { JsonObject } from '../system/json.js';
import { compact, isObject, own } from '../system/json.js';
import type { CallLimits, Clock } from './clock.js';
import type { Dialogue } from './dialogue.js';

export interface CallProgress {
  progress: number;
  total?: number;
  message?: string;
}

/** What the caller wants of a server, and how it answers that server meanwhile. */
export interface Exchange extends CallLimits {
  method: string;
  params: JsonObject;
  dialogue: Dialogue;
  onProgress?(progress: CallProgress): void;
  /** The caller follows tasks itself, so none is started for it or waited for. */
  keepsTasks?: boolean;
  /** Judges the list of the very session that would get the request, and throws to stop it. */
  admit(listed: readonly ServerTool[]): Promise<ServerTool | undefined>;
}

/** An exchange while a session has it. */
export interface Sent {
  exchange: Exchange;
  abort: AbortController;
  clock: Clock;
  taskId?: unknown;
}

const FIRST_PAUSE_MS = 50;
const LONGEST_PAUSE_MS = 2000;
const USUAL_POLL_MS = 1000;

export async function carryOut(
  session: Session,
  sent: Sent,
  tool?: ServerTool,
): Promise<JsonObject> {
  const { peer, settings } = session;
  const { exchange, clock } = sent;
  const { method, dialogue, keepsTasks } = exchange;
  const { signal } = sent.abort;
  const pause = (ms: number): Promise<void> => sleep(ms, undefined, { signal });

  function onProgress({ progress, total, message }: JsonObject): void {
    clock.touch();
    const text = typeof message === 'string' ? settings.clean(message) : undefined;
    exchange.onProgress?.(compact({ progress, total, message: text }) as CallProgress);
  }

  function send(what: string, params: JsonObject, more?: RequestOptions): Promise<JsonObject> {
    clock.touch();
    return peer.request(what, params, { signal, owner: sent, ...more });
  }

  async function answerAll(requests: [string, unknown][]): Promise<JsonObject> {
    const answers: [string, JsonObject][] = [];
    for (const [key, request] of requests) {
      const params = (own(request, 'params') ?? {}) as JsonObject;
      const answering = dialogue.answer(String(own(request, 'method')), params, signal);
      answers.push([key, await clock.pauseFor(unlessAborted(answering, signal))]);
    }
    return Object.fromEntries(answers);
  }

  /** Polls until the task is done. In 2025-11-25 its questions and its result take one more request. */
  async function follow(created: JsonObject): Promise<JsonObject> {
    const { taskId } = created;
    sent.taskId = taskId;
    const answered = new Set<string>();
    let polls = 0;
    for (let task = created; ; task = await send('tasks/get', { taskId })) {
      const { status, statusMessage: message } = task;
      if (message) onProgress({ progress: ++polls, message });
      if (!peer.modern && status !== 'working') return send('tasks/result', { taskId });
      if (task.error) throw fromWire(task.error);
      if (status === 'completed' && isObject(task.result)) return task.result;
      if (status === 'cancelled' || status === 'failed') {
        throw new PatchbayError('protocol', `The server's task ended as ${status}.`);
      }
      const open = Object.entries(task.inputRequests ?? {}).filter(([key]) => !answered.has(key));
      if (open.length > 0)
        await send('tasks/update', { taskId, inputResponses: await answerAll(open) });
      for (const [key] of open) answered.add(key);
      const wanted = Number(task.pollIntervalMs ?? task.pollInterval) || USUAL_POLL_MS;
      await pause(
        Math.min(Math.max(wanted, FIRST_PAUSE_MS), (exchange.callTimeoutMs ?? 60_000) / 2, 30_000),
      );
    }
  }

  const needsTask = own(tool?.extras?.execution, 'taskSupport') === 'required';
  const asksForTask = needsTask && !peer.modern && !keepsTasks;
  const params = asksForTask ? { ...exchange.params, task: {} } : exchange.params;
  const mirrors = tool && peer.modern && session.transportName === 'streamableHttp';
  const headers = mirrors ? mirroredHeaders(tool.inputSchema, params.arguments) : undefined;

  let result = await send(method, params, { headers, onProgress });
  for (let pauseMs = 0; result.resultType === 'input_required'; ) {
    const { inputRequests = {}, requestState } = await dialogue.beginRound(result);
    const before = dialogue.timesAnswered();
    const answers = await answerAll(Object.entries(inputRequests ?? {}));
    // With no new answer of the person's, the server only waits, as it does while a page is open.
    const waits = dialogue.timesAnswered() === before;
    if (waits && pauseMs > 0) await pause(pauseMs);
    pauseMs = waits ? Math.min(pauseMs * 2 || FIRST_PAUSE_MS, LONGEST_PAUSE_MS) : 0;
    const inputResponses = Object.keys(answers).length > 0 ? answers : undefined;
    const again = compact({ ...params, inputResponses, requestState });
    result = await send(method, again, { headers, onProgress });
  }

  const task = result.resultType === 'task' ? result : asksForTask && result.task;
  if (keepsTasks || !isObject(task)) return result;
  return follow(task).catch((error) => {
    if (signal.aborted || !rpcErrorOf(error)) {
      peer.request('tasks/cancel', { taskId: task.taskId }).catch(ignore);
    }
    throw error;
  });
}
