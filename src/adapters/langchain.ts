import { type StructuredToolInterface, tool } from '@langchain/core/tools';
import { pendingRequestId, resultText, type Toolset } from './toolset.js';

export type { AnyTool, Toolset } from './toolset.js';

export { pendingRequestId };

/**
 * The tools of a builder or of a connected agent, for LangChain. A tool message's `artifact` is the
 * whole result.
 *
 * @example
 * const modelWithTools = model.bindTools(langChainTools(builder));
 */
export function langChainTools({ tools }: Toolset): StructuredToolInterface[] {
  return Object.values(tools).map((each) => {
    const { name, description, inputSchema } = each;
    const run = async (input: unknown, signal?: AbortSignal): Promise<[string, unknown]> => {
      const result = await each.run(input, { signal });
      return [resultText(result), result];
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
