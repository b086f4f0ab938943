import { fitSchema } from '../schemas/fit.js';
import type { Provider } from '../schemas/providers.js';
import { assertExactNumbers } from '../system/decimal.js';
import { explain, invalidInput, PatchbayError } from '../system/errors.js';
import { type JsonObject, own, parseJsonOr } from '../system/json.js';
import { offerNearest, quote } from '../system/text.js';
import { isFailure, pendingRequestId, resultText, type Toolset } from './toolset.js';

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

/** The arguments in a JSON text, or the error with which the call is refused. */
function parseArguments(json: string): unknown {
  const input = parseJsonOr(json);
  if (input === undefined) return invalidInput('The arguments are not valid JSON.');
  try {
    assertExactNumbers(json);
    return input;
  } catch (error) {
    return error;
  }
}

/** Fits each tool's schema to the provider, and maps a call's arguments back before running it. */
function prepare({ tools }: Toolset, provider: Provider) {
  const fitted = Object.values(tools).map((tool) => ({
    ...fitSchema(tool.inputSchema, provider),
    tool,
  }));
  const refuse = (code: string, error: string): JsonObject => ({ ok: false, code, error });

  async function run(
    name: string,
    input: unknown,
    signal: AbortSignal | undefined,
  ): Promise<unknown> {
    const found = fitted.find(({ tool }) => tool.name === name);
    // An agent keeps a withheld tool out of its list, but can still say why.
    const withheld = found ? undefined : (own(tools, name) as Toolset['tools'][string] | undefined);
    if (withheld) return withheld.run(input, { signal });
    if (!found) {
      return refuse(
        'unknown_tool',
        `There is no tool ${quote(name)}.${offerNearest(name, Object.keys(tools))}`,
      );
    }
    if (input instanceof PatchbayError) return refuse(input.code, explain(input));
    return found.tool.run(found.restore(input), { signal });
  }

  return {
    described: fitted.map(({ tool: { name, description }, schema, strict }) => ({
      name,
      description,
      schema,
      strict,
    })),
    async dispatch<Reply>(
      name: string,
      input: unknown,
      signal: AbortSignal | undefined,
      toReply: (result: unknown) => Reply,
    ) {
      const result = await run(name, input, signal);
      return { reply: toReply(result), result, requestId: pendingRequestId(result) };
    },
  };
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
  const { described, dispatch } = prepare(toolset, strict ? 'openai-strict' : 'openai');
  return {
    definitions: described.map(({ schema, ...rest }) => ({
      type: 'function',
      function: { ...rest, parameters: schema },
    })),
    dispatch: ({ id, function: { name, arguments: json } }, options) =>
      dispatch(name, parseArguments(String(json || '{}')), options?.signal, (result) => ({
        role: 'tool',
        tool_call_id: id,
        content: resultText(result),
      })),
  };
}

/**
 * For Anthropic's Messages API.
 *
 * @example
 * const { definitions, dispatch } = anthropicTools(builder);
 * // Send `definitions` as the request's `tools`. Then, for a `tool_use` block in the answer:
 * const { reply } = await dispatch(block);
 * messages.push({ role: 'user', content: [reply] });
 */
export function anthropicTools(
  toolset: Toolset,
): ProviderTools<
  DescribedTool & { input_schema: JsonObject & { type: 'object' } },
  { id: string; name: string; input: unknown },
  { type: 'tool_result'; tool_use_id: string; content: string; is_error: boolean }
> {
  const { described, dispatch } = prepare(toolset, 'anthropic');
  return {
    definitions: described.map(({ name, description, schema }) => ({
      name,
      description,
      input_schema: { ...schema, type: 'object' },
    })),
    dispatch: ({ id, name, input }, options) =>
      dispatch(name, input ?? {}, options?.signal, (result) => ({
        type: 'tool_result',
        tool_use_id: id,
        content: resultText(result),
        is_error: isFailure(result),
      })),
  };
}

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
): ProviderTools<
  DescribedTool & { parameters?: JsonObject },
  { id?: string; name: string; args?: unknown },
  { functionResponse: { id?: string; name: string; response: JsonObject } }
> {
  const { described, dispatch } = prepare(toolset, 'gemini');
  return {
    // Gemini refuses an object without properties.
    definitions: described.map(({ name, description, schema }) =>
      Object.keys(schema.properties ?? {}).length > 0
        ? { name, description, parameters: schema }
        : { name, description },
    ),
    dispatch: ({ id, name, args }, options) =>
      dispatch(name, args ?? {}, options?.signal, (result) => ({
        functionResponse: {
          ...(id && { id }),
          name,
          response: { [isFailure(result) ? 'error' : 'output']: resultText(result) },
        },
      })),
  };
}
