import type { CallToolResult } from '@modelcontextprotocol/client';
import type { ServerEntry } from '../config/schema.js';
import { needsApproval } from '../config/servers.js';
import type { ServerTool } from '../mcp/tool-list.js';
import { fitSchema, withoutNulls } from '../schemas/fit.js';
import type { Provider } from '../schemas/providers.js';
import { compileValidator, type Validator } from '../schemas/validate.js';
import { unwrapValue, wrapSchema } from '../schemas/wrap.js';
import { lazy } from '../system/async.js';
import { explain, PatchbayError } from '../system/errors.js';
import { compact, type JsonObject } from '../system/json.js';
import type { Limits } from '../system/limits.js';
import { cut, redact, redactJson, stripInvisible } from '../system/text.js';
import type { Connection } from './reconnecting-session.js';

export interface ApprovalRequest {
  server: string;
  /** The server's own name for the tool. */
  tool: string;
  /** The name that the model used. */
  name: string;
  arguments: unknown;
}

/** A server's result, or a failure in the same shape. Text in it is the server's, and not to be trusted. */
export interface AgentToolResult {
  content: CallToolResult['content'];
  structuredContent?: unknown;
  isError?: boolean;
  /** For a failure on our side, such as `invalid_input`, `declined` or `timeout`. */
  code?: string;
}

/** A tool of a configured server, as the agent's model gets it. */
export interface AgentTool {
  /** Prefixed, and valid for every provider. */
  name: string;
  description: string;
  inputSchema: JsonObject;
  outputSchema?: JsonObject;
  server: string;
  /** The server's own name for it. */
  tool: string;
  needsApproval: boolean;
  /** Never throws. */
  run(input?: unknown, options?: { signal?: AbortSignal }): Promise<AgentToolResult>;
}

export interface ToolOptions {
  /** Asked before each call that the config wants approved. Without it, those calls are refused. */
  approve?(request: ApprovalRequest): boolean | Promise<boolean>;
  /** Repairs the input schemas for this provider. */
  provider?: Provider;
  limits: Limits;
}

// Far more than a builder needs to choose a tool, since this text is the running model's only manual.
const LONGEST_DESCRIPTION = 4000;

/** A schema that cannot be compiled checks nothing here; verification has warned of it, and the server still checks. */
function validatorOf(
  schema: JsonObject | undefined,
  limits: Limits,
): () => Promise<Validator | undefined> {
  return lazy(
    async () => schema && (await compileValidator(schema, limits).catch(() => undefined)),
  );
}

export function toAgentTool(
  name: string,
  entry: ServerEntry,
  tool: ServerTool,
  connection: Connection,
  options: ToolOptions,
): AgentTool {
  const wrapping = wrapSchema(tool.inputSchema, 'input');
  const fitted = options.provider && fitSchema(wrapping.schema, options.provider);
  const [input, output] = [
    validatorOf(tool.inputSchema, options.limits),
    validatorOf(tool.outputSchema, options.limits),
  ];
  const guarded = needsApproval(entry, tool.name);

  async function call(given: unknown, signal: AbortSignal | undefined): Promise<AgentToolResult> {
    const validate = await input();
    const sent = unwrapValue(fitted ? fitted.restore(given) : given, wrapping);
    const fits = !validate?.(sent);
    // Models write null for an optional argument that they mean to leave out.
    const args = fits ? sent : withoutNulls(sent, tool.inputSchema);
    const fault =
      args === undefined ? 'the argument "input" is missing' : !fits && validate?.(args);
    if (fault) throw new PatchbayError('invalid_input', `Invalid arguments for ${name}: ${fault}.`);
    // The callback gets a copy, so that what is sent is what was validated.
    if (
      guarded &&
      (await options.approve?.({
        server: entry.name,
        tool: tool.name,
        name,
        arguments: structuredClone(args),
      })) !== true
    ) {
      const why = options.approve
        ? 'The person declined this call.'
        : 'This tool needs approval, and there is nobody to ask.';
      throw new PatchbayError('declined', `${why} It was not run.`);
    }
    const { content, structuredContent, isError } = await connection.call(tool, args, signal);
    const check = isError ? undefined : await output();
    const mismatch =
      check &&
      (structuredContent === undefined ? 'it has no structured content' : check(structuredContent));
    if (mismatch)
      throw new PatchbayError(
        'invalid_output',
        `${name} ran, but its result does not fit its output schema: ${mismatch}.`,
      );
    return compact({ content, structuredContent, isError });
  }

  return compact({
    name,
    description: cut(
      redact(stripInvisible(tool.description), connection.secrets()),
      LONGEST_DESCRIPTION,
    ),
    inputSchema: redactJson(fitted ? fitted.schema : wrapping.schema, connection.secrets()),
    outputSchema: redactJson(tool.outputSchema, connection.secrets()),
    server: entry.name,
    tool: tool.name,
    needsApproval: guarded,
    async run(given = {}, { signal } = {}) {
      const result = await call(given, signal).catch((error): AgentToolResult => {
        const code = error instanceof PatchbayError ? error.code : 'internal_error';
        return { content: [{ type: 'text', text: explain(error) }], isError: true, code };
      });
      return redactJson(result, connection.secrets());
    },
  });
}
