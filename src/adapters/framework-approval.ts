import type { Approve } from '../runtime/approval.js';
import { PatchbayError } from '../system/errors.js';
import type { AnyTool } from './toolset.js';

export interface ApprovalOptions {
  /**
   * The framework pauses for the calls that need approval, in place of the agent's `approve` and of
   * stored requests. Default: only where `patchbay.connect` got no `approve`.
   */
  needsApproval?: boolean;
}

/** The `approve` for one call, about which the framework has or has not asked the person. */
export function approveIf(isApproved: boolean): Approve {
  let isUnused = isApproved;
  return () => {
    if (!isUnused) {
      throw new PatchbayError(
        'declined',
        'This call needs approval, and has none. It was not run.',
      );
    }
    // A second question is about a tool that changed after the person's yes.
    isUnused = false;
    return true;
  };
}

export function pausesFor(tool: AnyTool | undefined, wanted: boolean | undefined): boolean {
  return Boolean(tool?.needsApproval && (wanted ?? tool.leavesApproval));
}
