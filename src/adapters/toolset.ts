import type { AgentTool, ToolRunOptions } from '../runtime/agent-tool.js';
import type { JsonObject } from '../system/json.js';
import { own } from '../system/json.js';

/** What a builder's tools and an agent's tools have in common. */
export interface AnyTool {
  name: string;
  description: string;
  inputSchema: JsonObject;
  needsApproval?: boolean;
  leavesApproval?: true;
  maxResultChars?: number;
  forApp?: true;
  server?: string;
  run(input?: unknown, options?: ToolRunOptions): Promise<unknown>;
  pause?: AgentTool['pause'];
  decline?: AgentTool['decline'];
}

/** A builder or a connected agent. */
export interface Toolset {
  tools: Record<string, AnyTool>;
  readonly modelTools?: Record<string, AnyTool>;
}

export function toolsOf(toolset: Toolset): Record<string, AnyTool> {
  return toolset.modelTools ?? toolset.tools;
}

/**
 * The id of the request that a result waits for. Once that is answered, the same call goes through.
 *
 * @example
 * const id = pendingRequestId(await tool.run(input));
 * if (id) console.log((await builder.request(id)).message);
 */
export function pendingRequestId(result: unknown): string | undefined {
  const id = own(result, 'requestId');
  return typeof id === 'string' ? id : undefined;
}

export function isFailure(result: unknown): boolean {
  return own(result, 'isError') === true || own(result, 'ok') === false;
}

export interface ApprovalOptions {
  /**
   * The framework pauses for the calls that need approval, in place of the agent's `approve`.
   * The pause shows and answers the call's stored request. Default: only where `patchbay.connect` got no `approve`.
   */
  needsApproval?: boolean;
}

/** The options for a call that a framework may have paused. `approvalId` names the person's yes. */
export function afterPause(callId: string | undefined, approvalId?: string): ToolRunOptions {
  return approvalId === undefined
    ? { approve: () => 'later' }
    : { callId, approvalId, resumed: true };
}

export function pausesFor(tool: AnyTool | undefined, wanted: boolean | undefined): boolean {
  return Boolean(tool?.needsApproval && (wanted ?? tool.leavesApproval));
}
