import { type StructuredToolInterface, tool } from '@langchain/core/tools';
import { throwingPauses } from '../system/pause.js';
import {
  fileNameOf,
  isImage,
  type Media,
  type MediaOptions,
  resultParts,
  textOrBlocks,
} from './results.js';
import { pendingRequestId, type Toolset } from './toolset.js';

export type { MediaOptions } from './results.js';
export type { AnyTool, Toolset } from './toolset.js';

export { pendingRequestId };

/** One of LangChain's standard blocks, which each model's package translates. */
function toBlock(media: Media) {
  if (isImage(media)) return { type: 'image', ...media };
  const type = media.mimeType.startsWith('audio/') ? 'audio' : 'file';
  return { type, ...media, metadata: { filename: fileNameOf(media) } };
}

/**
 * The tools of a builder or of a connected agent, for LangChain. A tool message's `artifact` is the
 * whole result. LangGraph's `interrupt()` in `approve` or `ask` pauses the graph.
 *
 * @example
 * const modelWithTools = model.bindTools(langChainTools(builder));
 */
export function langChainTools(
  { tools }: Toolset,
  { mediaTypes }: MediaOptions = {},
): StructuredToolInterface[] {
  return Object.values(tools).map((each) => {
    const { name, description, inputSchema } = each;
    const run = async (input: unknown, signal?: AbortSignal): Promise<[unknown, unknown]> => {
      const result = await throwingPauses(() => each.run(input, { signal }));
      return [textOrBlocks(resultParts(result, each, mediaTypes), toBlock), result];
    };
    const options = { name, description, responseFormat: 'content_and_artifact' } as const;
    const made = tool((input, config) => run(input, config.signal), {
      ...options,
      schema: inputSchema,
    });
    // LangChain throws for arguments that miss the published schema. Our tools accept more and
    // explain what they refuse, so calls go through a twin that takes any object.
    const lenient = tool((input, config) => run(input, config.signal), {
      ...options,
      schema: { type: 'object' },
    });
    return Object.assign(made, { call: lenient.call.bind(lenient) }) as StructuredToolInterface;
  });
}
