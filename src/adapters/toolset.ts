import type { Approve } from '../runtime/approval.js';
import { PatchbayError } from '../system/errors.js';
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
  run(
    input?: unknown,
    options?: { signal?: AbortSignal; approve?: Approve; approvalId?: string },
  ): Promise<unknown>;
}

/** A builder or a connected agent. */
export interface Toolset {
  tools: Record<string, AnyTool>;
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
   * The framework pauses for the calls that need approval, in place of the agent's `approve` and of
   * stored requests. Default: only where `patchbay.connect` got no `approve`.
   */
  needsApproval?: boolean;
}

/** The options for one call. `approvalId` names the yes that the framework got for it, if any. */
export function approvedBy(approvalId?: string): { approve: Approve; approvalId?: string } {
  let isUnused = approvalId !== undefined;
  function approve(): boolean {
    if (!isUnused) {
      throw new PatchbayError(
        'declined',
        'This call needs approval, and has none. It was not run.',
      );
    }
    // A second question is about a tool that changed after the person's yes.
    isUnused = false;
    return true;
  }
  return { approve, approvalId };
}

export function pausesFor(tool: AnyTool | undefined, wanted: boolean | undefined): boolean {
  return Boolean(tool?.needsApproval && (wanted ?? tool.leavesApproval));
}
