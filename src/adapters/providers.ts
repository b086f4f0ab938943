import type { JsonObject } from '../system/json.js';
import { fitTools, parseArguments } from './fitted-tools.js';
import { PDF, USUAL_MEDIA } from './media.js';
import { isImage, type Media, type MediaOptions, textOf, textOrBlocks } from './results.js';
import { isFailure, type Toolset } from './toolset.js';

export type { MediaOptions } from './results.js';
export type { AnyTool, Toolset } from './toolset.js';

export interface Dispatched<Reply> {
  /** What to send back to the API. */
  reply: Reply;
  /** The tool's own result. */
  result: unknown;
  /**
   * Set when the person must answer first. Stop the loop, and dispatch the same call again
   * afterwards.
   */
  requestId?: string;
}

export interface ProviderTools<Definition, Call, Reply> {
  /** For the request's `tools`. */
  definitions: Definition[];
  /** Runs one tool call of the model. It never throws. */
  dispatch(call: Call, options?: { signal?: AbortSignal }): Promise<Dispatched<Reply>>;
}

export interface DescribedTool {
  name: string;
  description: string;
}

/**
 * For OpenAI's Chat Completions API. With `strict`, each tool whose schema strict mode can express
 * uses it.
 *
 * @example
 * const { definitions, dispatch } = openAiTools(builder);
 * // Send `definitions` as the request's `tools`. Then, for each function call in the answer:
 * const { reply } = await dispatch(toolCall);
 * messages.push(reply);
 */
export function openAiTools(
  toolset: Toolset,
  { strict = false }: { strict?: boolean } = {},
): ProviderTools<
  { type: 'function'; function: DescribedTool & { parameters: JsonObject; strict: boolean } },
  { id: string; function: { name: string; arguments: string } },
  { role: 'tool'; tool_call_id: string; content: string }
> {
  // A tool's message in this API holds only text.
  const { described, dispatch } = fitTools(toolset, strict ? 'openai-strict' : 'openai', []);
  return {
    definitions: described.map(({ schema, ...rest }) => ({
      type: 'function',
      function: { ...rest, parameters: schema },
    })),
    dispatch: ({ id, function: { name, arguments: json } }, options) =>
      dispatch(
        name,
        parseArguments(String(json || '{}')),
        { signal: options?.signal },
        (parts) => ({
          role: 'tool',
          tool_call_id: id,
          content: textOf(parts),
        }),
      ),
  };
}

export type AnthropicBlock =
  | { type: 'text'; text: string }
  | {
      type: 'image';
      source: {
        type: 'base64';
        media_type: `image/${'png' | 'jpeg' | 'webp' | 'gif'}`;
        data: string;
      };
    }
  | { type: 'document'; source: { type: 'base64'; media_type: 'application/pdf'; data: string } };

function toAnthropicBlock(media: Media): AnthropicBlock {
  const source = { type: 'base64', media_type: media.mimeType, data: media.data };
  return { type: isImage(media) ? 'image' : 'document', source } as AnthropicBlock;
}

export type AnthropicTools = ProviderTools<
  DescribedTool & { input_schema: JsonObject & { type: 'object' } },
  { id: string; name: string; input: unknown },
  {
    type: 'tool_result';
    tool_use_id: string;
    content: string | AnthropicBlock[];
    is_error: boolean;
  }
>;

/**
 * For Anthropic's Messages API. The content is text, or blocks where an agent's result has an image
 * or a PDF.
 *
 * @example
 * const { definitions, dispatch } = anthropicTools(builder);
 * // Send `definitions` as the request's `tools`. Then, for a `tool_use` block in the answer:
 * const { reply } = await dispatch(block);
 * messages.push({ role: 'user', content: [reply] });
 */
export function anthropicTools(
  toolset: Toolset,
  { mediaTypes = USUAL_MEDIA }: MediaOptions = {},
): AnthropicTools {
  const taken = mediaTypes.filter((type) => USUAL_MEDIA.includes(type));
  const { described, dispatch } = fitTools(toolset, 'anthropic', taken);
  return {
    definitions: described.map(({ name, description, schema }) => ({
      name,
      description,
      input_schema: { ...schema, type: 'object' },
    })),
    dispatch: ({ id, name, input }, options) =>
      dispatch(name, input ?? {}, { signal: options?.signal }, (parts, result) => ({
        type: 'tool_result',
        tool_use_id: id,
        content: textOrBlocks(parts, toAnthropicBlock),
        is_error: isFailure(result),
      })),
  };
}

const GEMINI_MEDIA = ['image/png', 'image/jpeg', 'image/webp', PDF];

/**
 * For the Gemini API.
 *
 * @example
 * const { definitions, dispatch } = geminiTools(builder);
 * // Send `tools: [{ functionDeclarations: definitions }]`. Then, for a call in the answer:
 * const { reply } = await dispatch(functionCall);
 * contents.push({ role: 'user', parts: [reply] });
 */
export function geminiTools(
  toolset: Toolset,
  { mediaTypes = GEMINI_MEDIA }: MediaOptions = {},
): ProviderTools<
  DescribedTool & { parameters?: JsonObject },
  { id?: string; name: string; args?: unknown },
  {
    functionResponse: {
      id?: string;
      name: string;
      response: JsonObject;
      parts?: { inlineData: { mimeType: string; data: string } }[];
    };
  }
> {
  const { described, dispatch } = fitTools(toolset, 'gemini', mediaTypes);
  return {
    // Gemini refuses an object without properties.
    definitions: described.map(({ name, description, schema }) =>
      Object.keys(schema.properties ?? {}).length > 0
        ? { name, description, parameters: schema }
        : { name, description },
    ),
    dispatch: ({ id, name, args }, options) =>
      dispatch(name, args ?? {}, { signal: options?.signal }, (parts, result) => {
        const files = parts.filter((part) => typeof part !== 'string');
        return {
          functionResponse: {
            ...(id && { id }),
            name,
            response: { [isFailure(result) ? 'error' : 'output']: textOf(parts) },
            ...(files.length > 0 && { parts: files.map((inlineData) => ({ inlineData })) }),
          },
        };
      }),
  };
}
