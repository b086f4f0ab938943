import { serveStdio } from '@modelcontextprotocol/server/stdio';
import { builderServer } from '../../adapters/mcp.js';
import { builderFor } from '../../builder.js';
import { indexOfServer } from '../../config/servers.js';
import type { Context } from '../../context/context.js';
import { trustInScope } from '../../context/trust.js';
import { secretPages } from '../../http/secret-page.js';
import { ownStdio } from '../../mcp/own-stdio.js';
import { getRequest } from '../../requests/requests.js';
import type { Log } from '../../runtime/relay/live-agent.js';
import { relay } from '../../runtime/relay/server.js';
import { IN_APP } from '../../system/next-step.js';
import type { Cli } from '../cli.js';
import { requireConfig } from '../cli.js';
import { safe } from '../output.js';
import { untilInputEnds } from '../serving.js';
import { FOR_TERMINAL } from '../wording.js';

export async function run(cli: Cli<{ toolSearch?: boolean }>, names: string[]): Promise<void> {
  const config = await requireConfig(cli);
  for (const name of names) indexOfServer(config, name);

  // From here on a model reads what goes wrong, and stdin belongs to the client.

  const context: Context = { ...cli.context, ask: undefined, front: IN_APP };
  const log: Log = { log: (line) => cli.note(safe(line)), words: FOR_TERMINAL };
  const pages = secretPages(builderFor(context));
  const close = relay(
    context,
    { names: [...new Set(names)], toolSearch: cli.flags.toolSearch },
    ownStdio(),
    {
      ...log,
      request: (id) => getRequest(context, id),
      secretPage: pages.urlFor,
    },
  );
  await untilInputEnds();
  await Promise.all([close(), pages.close()]);
}

export async function mcp(cli: Cli): Promise<void> {
  const { config, scope, user } = cli.context;
  const builder = builderFor(cli.core.contextFor({ config, scope, user }, trustInScope(scope)));
  const pages = secretPages(builder);
  const server = serveStdio(builderServer(builder, { secretPage: pages.urlFor }), {
    transport: ownStdio(),
  });
  await untilInputEnds();
  await server.close();
  await pages.close();
}
