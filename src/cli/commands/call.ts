import { setTimeout as sleep } from 'node:timers/promises';
import { dataBeyondText } from '../../adapters/results.js';
import { callName } from '../../bundles/load.js';
import type { Task } from '../../bundles/task-runner.js';
import { parseEntry } from '../../config/schema.js';
import { consentsToConnect } from '../../policy/connect.js';
import { requireConsent } from '../../requests/consent.js';
import { findTool } from '../../runtime/agent.js';
import type { ApprovalRequest } from '../../runtime/approval.js';
import { withDashes } from '../../schemas/names.js';
import { invalidInput, PatchbayError } from '../../system/errors.js';
import { stringifyExact, wrapNumbers } from '../../system/exact-json.js';
import { isObject, own, parseJsonOr } from '../../system/json.js';
import { offerNearest, quote } from '../../system/text.js';
import type { Cli } from '../cli.js';
import { confirms, entryNamed } from '../cli.js';
import { safe, showProgress } from '../output.js';

/** A running agent asks for nothing, so a project's consent is asked for before it starts. */
async function consentToStart({ context, flags, interactive }: Cli, raw: unknown): Promise<void> {
  const { entry } = parseEntry(raw);
  if (!entry || !context.projectRoot || !(flags.yes || interactive)) return;
  const needed = await consentsToConnect(context, entry);
  const ofProject = needed.filter(({ lasting }) => lasting);
  await requireConsent(context, ofProject);
}

export async function call(
  cli: Cli<{ timeoutMs?: number }>,
  server: string,
  name: string,
  json = '{}',
): Promise<void> {
  const text = json === '-' ? await cli.readStdin() : json;
  const input = parseJsonOr(wrapNumbers(text));
  if (input === undefined) {
    throw invalidInput(
      'The arguments are not valid JSON.',
      `Give an object, as in '{"text": "hi"}'.`,
    );
  }
  const entry = await entryNamed(cli, server);

  async function approve({ tool, arguments: args }: ApprovalRequest): Promise<boolean> {
    const isApproved = await confirms(cli, `Call ${tool} with ${stringifyExact(args)}?`);
    if (isApproved || cli.interactive) return isApproved;
    throw new PatchbayError('declined', `${quote(tool)} needs approval, and was not run.`, {
      hint: 'Give --yes to approve it.',
    });
  }

  await consentToStart(cli, entry);
  const agent = await cli.core.connect(
    cli.context,
    { mcpServers: [entry] },
    { approve, callTimeoutMs: cli.flags.timeoutMs, ownNames: true, byHand: true },
  );
  try {
    const [status] = agent.servers;
    if (status && !status.ok) {
      throw new PatchbayError(status.code, status.error, { hint: status.hint });
    }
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
  } finally {
    await agent.close();
  }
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
