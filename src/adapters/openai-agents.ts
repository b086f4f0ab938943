import { type FunctionTool, type RunContext, tool } from '@openai/agents';
import { parseJsonOr, sameJson } from '../system/json.js';
import { fitTools, parseArguments } from './fitted-tools.js';
import { USUAL_MEDIA } from './media.js';
import { fileNameOf, isImage, type Media, type MediaOptions, textOrBlocks } from './results.js';
import type { Toolset } from './toolset.js';
import { type ApprovalOptions, afterPause, pausesFor } from './toolset.js';

export type { MediaOptions } from './results.js';
export type { AnyTool, ApprovalOptions, Toolset } from './toolset.js';

function toBlock(media: Media) {
  const file = { data: media.data, mediaType: media.mimeType };
  return isImage(media)
    ? { type: 'image', image: file }
    : { type: 'file', file: { ...file, filename: fileNameOf(media) } };
}

interface ToolCall {
  id?: string;
  callId: string;
  arguments: string;
}

/** The id of the person's yes to this call, if the run's state has one. */
function approvalIn(
  context: RunContext | undefined,
  toolName: string,
  call: ToolCall | undefined,
): string | undefined {
  if (!call || context?.isToolApproved({ toolName, callId: call.callId }) !== true)
    return undefined;
  // Some providers use a call's id again in another run, so the rest of the call counts too.
  return JSON.stringify([call.id, call.callId, toolName, call.arguments]);
}

/**
 * The tools of a builder or of a connected agent, for the OpenAI Agents SDK. With `needsApproval`,
 * a call that needs approval is one of the run's `interruptions`.
 *
 * @example
 * const tools = openAiAgentsTools(agent, { needsApproval: true });
 * const { interruptions, state } = await run(new Agent({ name: 'Sales', tools }), 'Add a note.');
 */
export function openAiAgentsTools(
  toolset: Toolset,
  { needsApproval, mediaTypes = USUAL_MEDIA }: ApprovalOptions & MediaOptions = {},
): FunctionTool[] {
  const { tools, dispatch } = fitTools(toolset, 'openai', mediaTypes);
  const noted = new Set<string>();

  return tools.map(({ tool: own, schema, restore }) => {
    const { name, description } = own;
    const pauses = pausesFor(own, needsApproval);

    async function waits(context: RunContext, input: unknown, callId = ''): Promise<boolean> {
      const isDecided = context.isToolApproved({ toolName: name, callId }) !== undefined;
      return isDecided || ((await own.pause?.(restore(input), callId)) ?? true);
    }

    /** The SDK tells no tool of a refusal, but it asks this before each turn. */
    async function noteRefusals({ runContext }: { runContext: RunContext }): Promise<true> {
      const records = Object.values(runContext.toJSON().approvals);
      for (const callId of records.flatMap(({ rejected }) =>
        Array.isArray(rejected) ? rejected : [],
      )) {
        if (noted.has(callId)) continue;
        noted.add(callId);
        await own.decline?.(callId);
      }
      return true;
    }

    const made = tool({
      name,
      description,
      parameters: schema as never,
      strict: false,
      needsApproval: pauses && waits,
      isEnabled: !pauses || noteRefusals,
      async execute(parsed, context, { toolCall, signal } = {}) {
        const call =
          toolCall && sameJson(parseJsonOr(toolCall.arguments), parsed) ? toolCall : undefined;
        // Only the text shows a number that parsing has rounded.
        const input = call ? parseArguments(call.arguments) : parsed;
        // `alwaysApprove` answers each request of one real tool, and not those behind `call_tool`.
        const isAlways = own.server && context?.isToolApproved({ toolName: name, callId: '' });
        if (pauses && call && isAlways) await own.pause?.(restore(input), call.callId);
        const approval = pauses && afterPause(call?.callId, approvalIn(context, name, call));
        const { reply } = await dispatch(name, input, { signal, ...approval }, (parts) =>
          textOrBlocks(parts, toBlock),
        );
        return reply;
      },
    });
    // The SDK turns "-" into "_", which could give two tools one name.
    return Object.assign(made, { name }) as FunctionTool;
  });
}
