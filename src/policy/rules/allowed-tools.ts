import { policyDenied } from '../../context/allowed.js';
import type { Definition } from '../../mcp/definition.js';
import { listNames, quote } from '../../system/text.js';
import type { Touched } from '../normalise.js';
import { allowedByName, toolBreaches } from '../operator/tool-breaches.js';
import type { PlacedError } from '../refusal.js';
import { toFault } from '../refusal.js';
import type { Rule, Write } from '../rule.js';

/** Without verification, what a tool is marked as is unknown, and so is taken for the worst. */
function knownTools(
  touched: Touched,
  { verified }: Write,
): Pick<Definition, 'name' | 'annotations'>[] {
  const listed = verified.get(touched)?.tools.map(({ definition }) => definition);
  if (listed) return listed;
  return touched.widens ? allowedByName(touched.entry).map((name) => ({ name })) : [];
}

/**
 * The filter hides each tool that the policy denies, and the approval covers each that it wants
 * approved. The config says so itself, so that other runtimes enforce it too.
 */
export const allowedToolsRule: Rule = {
  stage: 'verify',
  alsoUnverified: true,
  check(context, write) {
    const { policy, touched, verified, noVerify } = write;
    if (!policy.hasToolRules) return {};
    const faults: PlacedError[] = [];
    // A write that only tightens goes through, so that an older config can be mended in steps.
    for (const each of touched.filter(({ reconnects, widens }) => reconnects || widens)) {
      const { entry, path } = each;
      if (!noVerify && !verified.has(each)) continue;
      const refuse = (tools: string[], field: string, message: string, hint: string): void => {
        const details = { path: `/${field}`, hint };
        const error = policyDenied(context, { server: entry.name, tools }, message, details);
        faults.push(toFault(error, path));
      };
      const server = quote(entry.name);
      const { denied, unguarded } = toolBreaches(policy, entry, knownTools(each, write));
      if (denied.length > 0) {
        const message = `The policy denies ${listNames(denied)} of ${server}.`;
        refuse(denied, 'toolFilter', message, 'Hide them with the filter.');
      }
      if (unguarded.length > 0) {
        const message = `The policy wants approval for ${listNames(unguarded)} of ${server}.`;
        refuse(unguarded, 'approval', message, 'Add them to the approval, or hide them.');
      }
      const isOpen = entry.toolFilter?.mode !== 'allow';
      if (noVerify && each.widens && isOpen) {
        const message = `The policy has rules on tools, and those of ${server} are not known.`;
        refuse([], 'toolFilter', message, 'Verify it, or allow its tools by name.');
      }
    }
    return { faults };
  },
};
