import { basename } from 'node:path';
import { InMemoryTransport } from '@modelcontextprotocol/client';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import { createToolServer } from '../bundles/server.js';
import { showProblem } from '../bundles/tool.js';
import type { BundleEntry } from '../config/entry.js';
import type { Context } from '../context/context.js';
import { messageOf, PatchbayError, type Warning } from '../system/errors.js';
import { valueAt } from '../system/json.js';
import { assertAvailable } from '../system/sandbox/wrap.js';
import type { Channel, SessionSettings } from './channel.js';
import { connectOverChannel, type OpenOptions, type Session } from './session.js';

/** Calls one health check, and returns what went wrong, if anything. */
async function healthFault({ peer, settings }: Session, name: string): Promise<string | undefined> {
  const { signal } = settings.deadline;
  try {
    const result = await peer.request('tools/call', { name, arguments: {} }, { signal });
    if (!result.isError) return undefined;
    const text = String(valueAt(result, ['content', 0, 'text']));
    return text.replace(/^[\s\S]*?\nstdout:/, 'stdout:');
  } catch (error) {
    return messageOf(error);
  }
}

/** Health checks take no input and change nothing, so they are the only tools run unasked. */
async function checkHealth(session: Session): Promise<void> {
  for (const { name, readOnly, inputSchema } of session.tools) {
    const isHealthCheck = name.endsWith('__healthz') && readOnly && !inputSchema.required;
    if (!isHealthCheck) continue;
    const fault = await healthFault(session, name);
    if (fault === undefined) continue;
    const message = session.settings.clean(`${name} failed. ${fault}`);
    session.peer.warn({ code: 'unhealthy', tool: name, message });
  }
}

function missingSecretWarning(secret: string): Warning {
  const advice = 'Ask for an environment credential with that variable.';
  return { code: 'missing_secret', message: `It needs the secret ${secret}. ${advice}` };
}

/** Hosts the bundle in this process, and connects to it as to any other MCP server. */
export async function connectBundle(
  context: Context,
  entry: BundleEntry,
  settings: SessionSettings,
  options: OpenOptions,
): Promise<Session> {
  const { name, tools, problems, location } = await context.bundles.get(entry.bundle);
  const faults = problems.map((problem) =>
    settings.clean(showProblem({ ...problem, file: basename(problem.file) })),
  );
  if (tools.length === 0) {
    throw new PatchbayError('spawn_failed', `No tool of the bundle loads. ${faults[0]}`, {
      next: { do: 'lintBundle' },
    });
  }
  const { access, sandbox } = settings;
  // Said now, and not by the first call of a server that seemed to work.
  if (sandbox && location) assertAvailable(sandbox);
  const runtime = {
    ...context.bundles.runtime(name, context, access.variables),
    sandbox,
    notSecret: access.notSecret,
  };

  function openChannel(): Channel {
    const [transport, serverSide] = InMemoryTransport.createLinkedPair();
    const server = serveStdio(({ era }) => createToolServer({ name, tools, runtime }, era), {
      transport: serverSide,
    });
    return { transport, close: () => server.close() };
  }

  const session = await connectOverChannel(settings, {
    ...options,
    transportName: 'bundle',
    openChannel,
  });
  if (!options.verifying) return session;
  session.warnings.push(...faults.map((message) => ({ code: 'bundle_fault' as const, message })));
  for (const tool of tools) {
    const secrets = (tool.missingSecrets?.(runtime) ?? []).map(missingSecretWarning);
    for (const { code, message } of [...secrets, ...(tool.check?.(runtime) ?? [])]) {
      session.peer.warn({ code, tool: tool.name, message: `${tool.name}: ${message}` });
    }
  }
  if (context.bundles.healthChecks) await checkHealth(session);
  return session;
}
