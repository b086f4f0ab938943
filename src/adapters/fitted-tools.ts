import { fitSchema } from '../schemas/fit.js';
import type { Provider } from '../schemas/providers.js';
import { assertExactNumbers } from '../system/decimal.js';
import { explain, invalidInput, PatchbayError } from '../system/errors.js';
import { type JsonObject, own, parseJsonOr } from '../system/json.js';
import { offerNearest, quote } from '../system/text.js';
import { type Part, resultParts } from './results.js';
import { type AnyTool, pendingRequestId, type Toolset, toolsOf } from './toolset.js';

type RunOptions = Parameters<AnyTool['run']>[1];

/** The arguments in a JSON text, or the error with which the call is refused. */
export function parseArguments(json: string): unknown {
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
export function fitTools(toolset: Toolset, provider: Provider, mediaTypes: readonly string[]) {
  const tools = toolsOf(toolset);
  const fitted = Object.values(tools).map((tool) => ({
    ...fitSchema(tool.inputSchema, provider),
    tool,
  }));
  const refuse = (code: string, error: string): JsonObject => ({ ok: false, code, error });

  async function run(name: string, input: unknown, options: RunOptions): Promise<unknown> {
    const found = fitted.find(({ tool }) => tool.name === name);
    // An agent does not list a tool that is withheld or found by search, but answers for it.
    const withheld = found ? undefined : (own(toolset.tools, name) as AnyTool | undefined);
    if (withheld && !withheld.forApp && !(input instanceof PatchbayError))
      return withheld.run(input, options);
    if (!found) {
      return refuse(
        'unknown_tool',
        `There is no tool ${quote(name)}.${offerNearest(name, Object.keys(tools))}`,
      );
    }
    if (input instanceof PatchbayError) return refuse(input.code, explain(input));
    return found.tool.run(found.restore(input), options);
  }

  return {
    tools: fitted,
    described: fitted.map(({ tool: { name, description }, schema, strict }) => ({
      name,
      description,
      schema,
      strict,
    })),
    async dispatch<Reply>(
      name: string,
      input: unknown,
      options: RunOptions,
      toReply: (parts: Part[], result: unknown) => Reply,
    ) {
      const result = await run(name, input, options);
      const tool = own(tools, name) as AnyTool | undefined;
      const reply = toReply(resultParts(result, tool ?? {}, mediaTypes), result);
      return { reply, result, requestId: pendingRequestId(result) };
    },
  };
}
