import { setTimeout as sleep } from 'node:timers/promises';
import { dataBeyondText } from '../../adapters/results.js';
import { callName } from '../../bundles/load.js';
import type { Task } from '../../bundles/task-runner.js';
import { findTool } from '../../runtime/agent.js';
import { withDashes } from '../../schemas/names.js';
import { PatchbayError } from '../../system/errors.js';
import { isObject, own, parseJsonOr } from '../../system/json.js';
import { offerNearest, quote } from '../../system/text.js';
import type { Cli } from '../cli.js';
import { safe, showProgress } from '../output.js';
import { typedArguments, withServer } from '../with-server.js';

export async function call(
  cli: Cli<{ timeoutMs?: number }>,
  server: string,
  name: string,
  json = '{}',
): Promise<void> {
  const input = await typedArguments(cli, json);
  await withServer(cli, server, async (agent, entry) => {
    const names = Object.getOwnPropertyNames(agent.tools);
    const bundle = own(entry, 'transport') === 'bundle' && String(own(entry, 'bundle'));
    const respelt = names.find((each) => bundle && callName(each) === callName(name));
    const tool = findTool(agent, name) ?? findTool(agent, respelt ?? name);
    if (!tool) {
      const nearest = offerNearest(name, names);
      throw new PatchbayError(
        'unknown_tool',
        `${quote(server)} has no tool ${quote(name)}, or its filter hides it.${nearest}`,
      );
    }
    const args = isObject(input) ? input : { input };
    let result = await tool.run(bundle ? withDashes(args, tool.inputSchema) : args);
    const task =
      bundle && (await finishedTask(cli, bundle, String(own(result.content[0], 'text'))));
    if (task) {
      const content = [{ type: 'text' as const, text: JSON.stringify(task, null, 2) }];
      const ok = task.status === 'completed';
      result = { ...result, ok, content, isError: !ok };
    }
    if (result.isError) cli.fail();
    const texts = result.content.map((block) =>
      block.type === 'text' ? block.text : `[${block.type}; --json shows it]`,
    );
    const data = dataBeyondText(result, 2);
    cli.print(result, () => (data === undefined ? texts : [...texts, data]).map(safe));
  });
}

const POLL_MS = 100;

/**
 * A background task would end with this command, so the one that `text` announces is waited for.
 * It is read directly, since a filter may hide the tools that follow it.
 */
async function finishedTask(
  { context, flags }: Cli<{ timeoutMs?: number }>,
  bundle: string,
  text: string,
): Promise<Task | undefined> {
  const { tasks } = context.bundles.runtime(bundle, context, {});
  const id = String(own(parseJsonOr(text), 'taskId'));
  const progress = showProgress();
  const startedAt = Date.now();
  try {
    for (;;) {
      const task = tasks.get(id);
      if (!task || task.completedAt) return task;
      const ms = Date.now() - startedAt;
      if (ms > (flags.timeoutMs ?? Number.POSITIVE_INFINITY)) {
        const message = `${task.toolName} did not end within ${flags.timeoutMs} ms, and was stopped.`;
        throw new PatchbayError('timeout', message, { hint: 'Raise --timeout-ms.' });
      }
      const lastLine = task.stdout.slice(task.stdout.lastIndexOf('\n') + 1);
      progress.update(`${task.toolName} has run for ${Math.round(ms / 1000)} s. ${lastLine}`);
      await sleep(POLL_MS);
    }
  } finally {
    progress.end();
  }
}
