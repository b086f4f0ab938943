import * as ai from 'ai';
import { dynamicTool, jsonSchema, type ModelMessage, type Tool } from 'ai';
import { mapValues, sameJson } from '../system/json.js';
import {
  fileNameOf,
  isImage,
  type Media,
  type MediaOptions,
  resultParts,
  textOrBlocks,
} from './results.js';
import {
  type ApprovalOptions,
  approvedBy,
  pausesFor,
  pendingRequestId,
  type Toolset,
} from './toolset.js';

export type { MediaOptions } from './results.js';
export type { AnyTool, ApprovalOptions, Toolset } from './toolset.js';

export { pendingRequestId };

/** The id of the person's yes to this very call, if the messages end with it. */
function approvalIn(
  messages: readonly ModelMessage[],
  id: string,
  name: string,
  input: unknown,
): string | undefined {
  const last = messages.at(-1);
  if (last?.role !== 'tool') return undefined;
  const asked = messages.flatMap(({ role, content }) =>
    role === 'assistant' && typeof content !== 'string' ? content : [],
  );
  // Some providers use a call's id again in a later turn.
  const at = asked.findLastIndex((part) => part.type === 'tool-call' && part.toolCallId === id);
  const call = asked[at];
  if (call?.type !== 'tool-call' || call.toolName !== name) return undefined;
  const approvalIds = asked
    .slice(at)
    .flatMap((part) =>
      part.type === 'tool-approval-request' && part.toolCallId === id ? part.approvalId : [],
    );
  const answers = last.content.flatMap((part) =>
    part.type === 'tool-approval-response' && approvalIds.includes(part.approvalId)
      ? part.approved
      : [],
  );
  const hasRun = last.content.some((part) => part.type === 'tool-result' && part.toolCallId === id);
  const isYes = answers.length > 0 && answers.every((approved) => approved === true);
  return isYes && !hasRun && sameJson(call.input, input) ? approvalIds[0] : undefined;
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
  { tools }: Toolset,
  { needsApproval, mediaTypes }: ApprovalOptions & MediaOptions = {},
): Record<string, Tool> {
  return mapValues(tools, (tool) => {
    const pauses = pausesFor(tool, needsApproval);
    return dynamicTool({
      description: tool.description,
      inputSchema: jsonSchema(tool.inputSchema),
      ...(pauses && { needsApproval: true }),
      execute(input, { abortSignal: signal, messages = [], toolCallId }) {
        const approval = pauses && approvedBy(approvalIn(messages, toolCallId, tool.name, input));
        return tool.run(input, { signal, ...approval });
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
