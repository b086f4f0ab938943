import { type CallToolResult, type Tool as ListedTool, Server } from '@modelcontextprotocol/server';
import { withDashes } from '../schemas/names.js';
import { compileValidator, type Validator } from '../schemas/validate.js';
import type { JsonSchema } from '../schemas/walk.js';
import { unwrapValue, withoutBooleanProperties, wrapSchema, wrapValue } from '../schemas/wrap.js';
import { lazy } from '../system/async.js';
import { explain } from '../system/errors.js';
import { compact, isObject, type JsonObject, own, parseJsonOr } from '../system/json.js';
import { DEFAULT_LIMITS } from '../system/limits.js';
import { FOR_MODEL } from '../system/next-step.js';
import { redact, redactJson } from '../system/redact.js';
import { offerNearest, quote } from '../system/text.js';
import { PRODUCT } from '../system/version.js';
import { callName } from './load.js';
import { inPool } from './pool.js';
import { TASK_TOOLS } from './tasks.js';
import { ExactJson, maskedValues, type Runtime, ShapedResult, type Tool } from './tool.js';

export interface Hosted {
  name: string;
  tools: readonly Tool[];
  runtime: Runtime;
  /** Told of each call. It is given no arguments and no output, which may be private. */
  log?(event: { tool: string; ok: boolean; ms: number }): void;
}

type Validators = { input: Validator; output?: Validator };
const validators = new WeakMap<Tool, () => Promise<Validators>>();

function compileOwn(schema: JsonSchema): Promise<Validator> {
  return compileValidator(schema, DEFAULT_LIMITS, { trusted: true });
}

/** Compiled on the first call, so that loading many tools stays cheap. */
export function validatorsOf(tool: Tool): Promise<Validators> {
  const compile =
    validators.get(tool) ??
    lazy(async () => ({
      input: await compileOwn(tool.inputSchema),
      output: tool.outputSchema === undefined ? undefined : await compileOwn(tool.outputSchema),
    }));
  validators.set(tool, compile);
  return compile();
}

function outputSchemaOf({ outputSchema }: Tool): JsonObject | undefined {
  return isObject(outputSchema) && Object.keys(outputSchema).length > 0 ? outputSchema : undefined;
}

function toListed(tool: Tool, modern: boolean): ListedTool {
  let outputSchema = outputSchemaOf(tool);
  if (outputSchema && !modern) {
    outputSchema = withoutBooleanProperties(wrapSchema(outputSchema, 'output').schema);
  }
  return compact({
    name: tool.name,
    description: tool.description,
    inputSchema: withoutBooleanProperties(wrapSchema(tool.inputSchema, 'input').schema),
    outputSchema,
    annotations: tool.annotations,
    _meta: own(tool, '_meta'),
  }) as ListedTool;
}

/** Before protocol revision 2026-07-28, structured content must be an object. */
function asLegacyContent(tool: Tool, value: unknown): unknown {
  const output = outputSchemaOf(tool);
  const wrapped = output ? wrapValue(value, wrapSchema(output, 'output')) : value;
  return isObject(wrapped) ? wrapped : { output: value };
}

function fromShaped({ result }: ShapedResult, secrets: string[]): CallToolResult {
  const { text, structuredContent, isError = false } = redactJson({ ...result }, secrets);
  const content = text === undefined ? [] : [{ type: 'text' as const, text }];
  return compact({ content, structuredContent, isError });
}

function errorResult(text: string): CallToolResult {
  return { content: [{ type: 'text', text }], isError: true };
}

/** A connected agent's tool checks, masks and shapes its results itself. */
function isAgentTool(tool: Tool): boolean {
  return 'needsApproval' in tool && 'server' in tool;
}

function fromAgent(tool: Tool, result: CallToolResult, modern: boolean): CallToolResult {
  const { content, structuredContent: data, isError = false, _meta } = result;
  const structuredContent = modern || data === undefined ? data : asLegacyContent(tool, data);
  return compact({ content, structuredContent, isError, _meta });
}

/** Validates, runs and masks. Whatever goes wrong is a result that a model can read. */
export async function callTool(
  tool: Tool,
  args: unknown,
  runtime: Runtime,
  signal: AbortSignal,
  modern = true,
): Promise<CallToolResult> {
  let secrets = maskedValues(runtime);
  try {
    if (isAgentTool(tool)) {
      const result = await tool.run(args, { signal } as never);
      return fromAgent(tool, result as CallToolResult, modern);
    }
    secrets = maskedValues(runtime, tool.secrets?.(runtime));
    const validate = await validatorsOf(tool);
    const input = unwrapValue(
      withDashes(args ?? {}, tool.inputSchema),
      wrapSchema(tool.inputSchema, 'input'),
    );
    const fault =
      input === undefined
        ? 'the argument "input" is missing'
        : await validate.input(input, { final: true });
    if (fault) throw new Error(`Invalid arguments for ${tool.name}: ${fault}.`);
    const call = { ...runtime, signal };
    const run = (): unknown => tool.run(input, call);
    // Reading or cancelling a task must not wait behind the very calls that it is about.
    const returned = await (TASK_TOOLS.includes(tool) ? run() : inPool(call, run));
    if (returned instanceof ShapedResult) return fromShaped(returned, secrets);

    const exact = returned instanceof ExactJson ? redact(returned.text, secrets) : undefined;
    const value = parseJsonOr(exact ?? JSON.stringify(returned) ?? 'null', exact);
    const mismatch = await validate.output?.(value);
    if (mismatch) {
      throw new Error(`The result of ${tool.name} does not fit its output schema: ${mismatch}.`);
    }
    // The value is given both as text, which is never wrapped, and as structured content.
    const shown = redactJson(value, secrets);
    return {
      content: [{ type: 'text', text: exact ?? JSON.stringify(shown) }],
      structuredContent: modern ? shown : asLegacyContent(tool, shown),
      isError: false,
    };
  } catch (error) {
    return errorResult(redact(explain(error, FOR_MODEL), secrets));
  }
}

/**
 * An MCP server for these tools. `era` says whether the client speaks protocol revision 2026-07-28
 * or an earlier one. It holds no state, so one can be made per request.
 */
export function createToolServer(
  { name, tools, runtime, log }: Hosted,
  era: 'legacy' | 'modern',
): Server {
  const modern = era === 'modern';
  const server = new Server({ name, version: PRODUCT.version }, { capabilities: { tools: {} } });
  server.setRequestHandler('tools/list', () => ({
    tools: tools.map((tool) => toListed(tool, modern)),
  }));
  server.setRequestHandler('tools/call', async ({ params }, { mcpReq }) => {
    const tool =
      tools.find((each) => each.name === params.name) ??
      tools.find((each) => callName(each.name) === callName(params.name));
    if (!tool) {
      const names = tools.map((each) => each.name);
      const suggestion = offerNearest(params.name, names);
      return errorResult(`There is no tool ${quote(params.name)}.${suggestion}`);
    }
    const startedAt = performance.now();
    const result = await callTool(tool, params.arguments, runtime, mcpReq.signal, modern);
    log?.({ tool: tool.name, ok: !result.isError, ms: Math.round(performance.now() - startedAt) });
    return result;
  });
  return server;
}
