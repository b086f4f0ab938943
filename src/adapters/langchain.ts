import { type StructuredToolInterface, type ToolRunnableConfig, tool } from '@langchain/core/tools';
import { throwingPauses } from '../system/pause.js';
import {
  fileNameOf,
  isImage,
  type Media,
  type MediaOptions,
  resultParts,
  textOrBlocks,
} from './results.js';
import { pendingRequestId, type Toolset, toolsOf } from './toolset.js';

export type { MediaOptions } from './results.js';
export type { AnyTool, Toolset } from './toolset.js';

export { pendingRequestId };

/** One of LangChain's standard blocks, which each model's package translates. */
function toBlock(media: Media) {
  if (isImage(media)) return { type: 'image', ...media };
  const type = media.mimeType.startsWith('audio/') ? 'audio' : 'file';
  return { type, ...media, metadata: { filename: fileNameOf(media) } };
}

/** What LangGraph keeps of the answers that a task was resumed with. */
interface Scratchpad {
  resume?: unknown[];
  /** The latest answer, until an `interrupt()` has taken it. */
  nullResume?: unknown;
  /** The position of the last `interrupt()` so far. */
  interruptCounter?: number;
}

/** Names the answer that waits for this call in a resumed task, so that a yes counts once. */
function resumptionOf(
  { configurable = {}, toolCall }: ToolRunnableConfig,
  name: string,
  input: unknown,
): string | undefined {
  const scratchpad: Scratchpad = configurable.__pregel_scratchpad ?? {};
  const { resume = [], nullResume, interruptCounter = -1 } = scratchpad;
  const given = resume.length + (nullResume === undefined ? 0 : 1);
  const taken = interruptCounter + 1;
  if (given <= taken) return undefined;
  return JSON.stringify([configurable.checkpoint_ns, taken, toolCall?.id, name, input]);
}

/**
 * The tools of a builder or of a connected agent, for LangChain. A tool message's `artifact` is the
 * whole result. LangGraph's `interrupt()` in `approve` or `ask` pauses the graph.
 *
 * @example
 * const modelWithTools = model.bindTools(langChainTools(builder));
 */
export function langChainTools(
  toolset: Toolset,
  { mediaTypes }: MediaOptions = {},
): StructuredToolInterface[] {
  return Object.values(toolsOf(toolset)).map((each) => {
    const { name, description, inputSchema } = each;
    async function run(input: unknown, config: ToolRunnableConfig): Promise<[unknown, unknown]> {
      const task = config.configurable?.checkpoint_ns;
      const callId = task && JSON.stringify([task, config.toolCall?.id, name]);
      const call = { signal: config.signal, callId, approvalId: resumptionOf(config, name, input) };
      const result = await throwingPauses(() => each.run(input, call));
      return [textOrBlocks(resultParts(result, each, mediaTypes), toBlock), result];
    }
    const options = { name, description, responseFormat: 'content_and_artifact' } as const;
    const made = tool(run, { ...options, schema: inputSchema });
    // LangChain throws for arguments that miss the published schema. Our tools accept more and
    // explain what they refuse, so calls go through a twin that takes any object.
    const lenient = tool(run, { ...options, schema: { type: 'object' } });
    return Object.assign(made, { call: lenient.call.bind(lenient) }) as StructuredToolInterface;
  });
}
