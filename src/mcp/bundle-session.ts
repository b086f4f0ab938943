import { basename } from 'node:path';
import { InMemoryTransport } from '@modelcontextprotocol/client';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import { createToolServer } from '../bundles/server.js';
import { showProblem } from '../bundles/tool.js';
import type { BundleEntry } from '../config/entry.js';
import type { ConnectContext } from '../context.js';
import { unlessAborted } from '../system/async.js';
import { messageOf, PatchbayError } from '../system/errors.js';
import { own } from '../system/json.js';
import type { Attempt, Channel } from './channel.js';
import type { OpenOptions } from './open-session.js';
import { type Session, tryRoute } from './session.js';

/** Health checks take no input and change nothing, by the format's convention. No other tool is run unasked. */
async function checkHealth({ client, tools, link }: Session, attempt: Attempt): Promise<void> {
  for (const { name, inputSchema } of tools.filter(
    (tool) => tool.name.endsWith('__healthz') && tool.readOnly,
  )) {
    if (inputSchema.required) continue;
    const { signal } = attempt.deadline;
    const fault = await unlessAborted(
      client.callTool({ name, arguments: {} }, { signal }),
      signal,
    ).then(
      (result) =>
        result.isError
          ? String(own(result.content[0], 'text')).replace(/^[\s\S]*?\nstdout:/, 'stdout:')
          : undefined,
      messageOf,
    );
    if (fault !== undefined)
      link.warn({
        code: 'unhealthy',
        tool: name,
        message: attempt.clean(`${name} failed. ${fault}`),
      });
  }
}

/** Hosts the bundle in this process, and connects to it as to any other MCP server. */
export async function connectBundle(
  context: ConnectContext,
  entry: BundleEntry,
  attempt: Attempt,
  options: OpenOptions,
): Promise<Session> {
  const { name, tools, problems } = await context.bundles.get(entry.bundle);
  const faults = problems.map((problem) =>
    attempt.clean(showProblem({ ...problem, file: basename(problem.file) })),
  );
  if (tools.length === 0) {
    throw new PatchbayError('spawn_failed', `No tool of the bundle loads. ${faults[0]}`, {
      hint: '`patchbay bundle lint` lists its faults.',
    });
  }
  const runtime = context.bundles.runtime(name, context, attempt.access.variables);

  function open(): Channel {
    const [transport, serverSide] = InMemoryTransport.createLinkedPair();
    const server = serveStdio(({ era }) => createToolServer({ name, tools, runtime }, era), {
      transport: serverSide,
    });
    return { transport, close: () => server.close() };
  }

  const session = await tryRoute(
    { ...options, transport: 'bundle', open },
    attempt,
  )(attempt.deadline.signal);
  if (!options.verifying) return session;
  session.warnings.push(...faults.map((message) => ({ code: 'bundle_fault', message })));
  for (const tool of tools) {
    const secrets = (tool.missingSecrets?.(runtime) ?? []).map((secret) => ({
      code: 'missing_secret',
      message: `It needs the secret ${secret}. Ask for an environment credential with that variable.`,
    }));
    for (const { code, message } of [...secrets, ...(tool.check?.(runtime) ?? [])])
      session.link.warn({ code, tool: tool.name, message: `${tool.name}: ${message}` });
  }
  if (context.bundles.healthChecks) await checkHealth(session, attempt);
  return session;
}
