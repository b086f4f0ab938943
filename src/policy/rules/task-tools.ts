import { TASK_TOOLS } from '../../bundles/tasks.js';
import type { App } from '../../context/context.js';
import { ignore } from '../../system/async.js';
import type { Touched } from '../normalise.js';
import { reachOf, shows } from '../reach.js';
import type { Findings, Rule } from '../rule.js';
import { checkEach } from '../rule.js';

async function checkTaskTools({ bundles }: App, touched: Touched): Promise<Findings> {
  const { entry, path } = touched;
  if (entry.transport !== 'bundle' || !entry.toolFilter) return {};
  // A bundle that does not load is for verification to report.
  const bundle = await bundles.get(entry.bundle).catch(ignore);
  const reach = reachOf(entry);
  const background = bundle?.tools.find((tool) => tool.background && shows(reach, tool.name));
  const hidden = TASK_TOOLS.map(({ name }) => name).filter((name) => !shows(reach, name));
  if (!background || hidden.length === 0) return {};
  const tool = background.name;
  const message =
    `${tool} runs in the background, and the filter hides ${hidden.join(', ')}, ` +
    'with which the agent follows such tasks.';
  return { warnings: [{ code: 'task_tools_hidden', path: `${path}/toolFilter`, tool, message }] };
}

/** Warns when a filter allows a background tool, but not the tools that follow its task. */
export const taskToolsRule: Rule = {
  stage: 'verify',
  check: (context, { touched }) => checkEach(touched, (each) => checkTaskTools(context, each)),
};
