import { PassThrough } from 'node:stream';
import * as ai from 'ai';
import { dynamicTool, jsonSchema, type ModelMessage, type Tool } from 'ai';
import { listOf } from '../schemas/walk.js';
import type { JsonObject } from '../system/json.js';
import { fingerprint, mapValues, own } from '../system/json.js';
import {
  fileNameOf,
  isImage,
  type Media,
  type MediaOptions,
  resultParts,
  textOrBlocks,
} from './results.js';
import type { AnyTool } from './toolset.js';
import {
  type ApprovalOptions,
  afterPause,
  pausesFor,
  pendingRequestId,
  type Toolset,
  toolsOf,
} from './toolset.js';

export type { MediaOptions } from './results.js';
export type { AnyTool, ApprovalOptions, Toolset } from './toolset.js';

export { pendingRequestId };

/** Some providers use a call's id again, so the rest of the call counts too. */
const callIdOf = (id: string, name: string, input: unknown): string =>
  fingerprint([id, name, input]);

/** The person's answers that the messages end with, for calls that have not run yet. */
function answersIn(
  messages: readonly ModelMessage[],
): { callId: string; approvalId: string; approved: boolean }[] {
  const last = messages.at(-1);
  if (last?.role !== 'tool') return [];
  const asked = messages.flatMap(({ role, content }) =>
    role === 'assistant' && typeof content !== 'string' ? content : [],
  );
  return last.content.flatMap((answer) => {
    if (answer.type !== 'tool-approval-response') return [];
    const { approvalId } = answer;
    const at = asked.findIndex(
      (part) => part.type === 'tool-approval-request' && part.approvalId === approvalId,
    );
    const id = own(asked[at], 'toolCallId');
    const callAt = asked.findLastIndex(
      (part) => part.type === 'tool-call' && part.toolCallId === id,
    );
    const call = asked[callAt];
    const approved = answer.approved === true;
    const hasRun = last.content.some(
      (part) => part.type === 'tool-result' && part.toolCallId === id,
    );
    if (call?.type !== 'tool-call' || callAt > at || (approved && hasRun)) return [];
    return { callId: callIdOf(call.toolCallId, call.toolName, call.input), approvalId, approved };
  });
}

function yesTo(callId: string, messages: readonly ModelMessage[] = []): string | undefined {
  const answers = answersIn(messages).filter((answer) => answer.callId === callId);
  return answers.every(({ approved }) => approved) ? answers[0]?.approvalId : undefined;
}

/** The tools that pause, by what the SDK has of them. */
const pausing = new WeakMap<object, AnyTool>();
let isListening = false;

/** The SDK tells no tool of a refusal. Only an integration sees the messages that a run starts with. */
function listenForRefusals(): void {
  if (isListening) return;
  isListening = true;
  const register = own(ai, 'registerTelemetry') ?? own(ai, 'registerTelemetryIntegration');
  async function onStart({ tools = {}, messages, prompt }: JsonObject): Promise<void> {
    const refusals = answersIn(listOf(messages ?? prompt) as ModelMessage[]).filter(
      ({ approved }) => !approved,
    );
    if (refusals.length === 0) return;
    const ours = Object.values(tools ?? {}).flatMap(
      (each) => pausing.get(each.needsApproval) ?? [],
    );
    // A run may have the tools of several agents.
    for (const { callId } of refusals) for (const { decline } of ours) await decline?.(callId);
  }
  if (typeof register === 'function') register({ onStart });
}

/** The SDK shows what an iterable yields as preliminary results. Any other caller awaits it. */
function withProgress(
  run: (onProgress: (progress: object) => void) => Promise<unknown>,
): Promise<unknown> {
  const updates = new PassThrough({ objectMode: true });
  const running = run(
    (progress) => updates.writable && updates.write({ ok: true, content: [], progress }),
  );
  running.then(
    (result) => updates.end(result),
    (error) => updates.destroy(error),
  );
  return Object.assign(running, { [Symbol.asyncIterator]: () => updates[Symbol.asyncIterator]() });
}

// Version 7 has a new form for files, and logs a warning for each in the old one.
const HAS_FILE_BLOCKS = 'uploadFile' in ai;

function toBlock(media: Media) {
  const file = { data: media.data, mediaType: media.mimeType };
  if (HAS_FILE_BLOCKS) {
    const data = { type: 'data', data: media.data };
    return { ...file, type: 'file', data, filename: fileNameOf(media) } as never;
  }
  return isImage(media)
    ? { type: 'image-data' as const, ...file }
    : { type: 'file-data' as const, ...file, filename: fileNameOf(media) };
}

/**
 * The tools of a builder or of a connected agent, for the AI SDK's `generateText` and `streamText`.
 *
 * @example
 * const tools = aiSdkTools(builder);
 * await generateText({ model, tools, stopWhen: stepCountIs(20), prompt: 'Connect our CRM.' });
 */
export function aiSdkTools(
  toolset: Toolset,
  { needsApproval, mediaTypes }: ApprovalOptions & MediaOptions = {},
): Record<string, Tool> {
  return mapValues(toolsOf(toolset), (tool) => {
    const pauses = pausesFor(tool, needsApproval);

    // The SDK asks again when it resumes, and drops a yes to a call that needs none.
    async function waits(
      input: unknown,
      call: { toolCallId: string; messages: ModelMessage[] },
    ): Promise<boolean> {
      const callId = callIdOf(call.toolCallId, tool.name, input);
      return (
        yesTo(callId, call.messages) !== undefined || ((await tool.pause?.(input, callId)) ?? true)
      );
    }
    if (pauses) {
      pausing.set(waits, tool);
      listenForRefusals();
    }

    return dynamicTool({
      description: tool.description,
      inputSchema: jsonSchema(tool.inputSchema),
      ...(pauses && { needsApproval: waits }),
      execute(input, { abortSignal: signal, messages, toolCallId }) {
        const callId = pauses && callIdOf(toolCallId, tool.name, input);
        const options = { signal, ...(callId && afterPause(callId, yesTo(callId, messages))) };
        if (!tool.pause) return tool.run(input, options);
        return withProgress((onProgress) => tool.run(input, { ...options, onProgress }));
      },
      toModelOutput({ output }) {
        const value = textOrBlocks(resultParts(output, tool, mediaTypes), toBlock);
        return typeof value === 'string' ? { type: 'text', value } : { type: 'content', value };
      },
    });
  });
}

/**
 * For `stopWhen`: ends the loop when a tool waits for the person.
 *
 * @example
 * await generateText({ model, tools, prompt, stopWhen: [stepCountIs(20), waitsForPerson] });
 */
export function waitsForPerson({
  steps,
}: {
  steps: readonly { toolResults: readonly { output: unknown }[] }[];
}): boolean {
  return steps.at(-1)?.toolResults.some(({ output }) => pendingRequestId(output)) ?? false;
}
