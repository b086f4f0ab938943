import { join } from 'node:path';
import type { CoreOptions } from '../../core.js';
import { createHandler, type Handler } from '../../http/index.js';
import { listen } from '../../http/listen.js';
import { anchoredAt } from '../../policy/operator/active.js';
import { IN_APP } from '../../system/next-step.js';
import { realPath } from '../../system/paths.js';
import type { Cli } from '../cli.js';
import { sqliteFileOf } from '../cli.js';
import type { ListenFlags } from '../serving.js';
import { accessToken, describeToken, untilStopped } from '../serving.js';

interface Flags extends ListenFlags {
  agents?: string;
  publicUrl?: string;
  maxVerifications?: number;
}

export async function serve(cli: Cli<Flags>): Promise<void> {
  const { port, host, hostname, cors, agents, publicUrl, maxVerifications } = cli.flags;
  const access = await accessToken(cli.core.home);
  if (!sqliteFileOf(cli) && !process.env.PATCHBAY_SECRET_KEY) {
    cli.note(
      'warning: replicas that share this database must also share ' +
        'PATCHBAY_SECRET_KEY and PATCHBAY_TOKEN.',
    );
  }
  // A wrong key or database is better reported now than on the first request.
  await cli.core.keyring.check();

  const { options } = agents ? await cli.workplaceOf(realPath(join(agents, 'agent.json'))) : cli;
  // A policy for the folder that the server starts in holds for the agents that it serves, too.
  const here = cli.project ? anchoredAt(cli.project.root, cli.project.policy) : [];
  const policy = [options.policy ?? [], here].flat();

  // The handler needs the port, which is known only once we listen.
  let handler: Handler | undefined;
  const closing = new AbortController();
  const stopped = untilStopped();
  const server = await listen(
    (request) => handler?.fetch(request) ?? new Response(null, { status: 503 }),
    port,
    host,
  );
  try {
    handler = createHandler({
      ...({ ...options, front: IN_APP, onEvent: undefined } satisfies CoreOptions),
      policy,
      audit: options.audit ?? true,
      store: cli.core.store,
      token: access.token,
      toolsToken: process.env.PATCHBAY_TOOLS_TOKEN,
      agentsDir: agents,
      publicUrl: publicUrl ?? server.url,
      hostnames: hostname,
      corsOrigins: cors,
      maxVerifications,
      signal: closing.signal,
      log: (event) => process.stderr.write(`${JSON.stringify(event)}\n`),
    });
    // A browser never sends the fragment, so the token reaches the console and no log.
    const signIn = access.file && process.stdout.isTTY ? `#token=${access.token}` : '';
    cli.print({ url: server.url }, () => [
      `Console  ${server.url}/${signIn}`,
      `REST     ${server.url}/v1 (see ${server.url}/openapi.json)`,
    ]);
    cli.note(describeToken(access));
    await stopped;
  } finally {
    closing.abort();
    await server.close();
    await handler?.close();
  }
}
