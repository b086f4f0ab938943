import { serveStdio } from '@modelcontextprotocol/server/stdio';
import { builderServer } from '../../adapters/mcp.js';
import { builderFor } from '../../builder.js';
import { trustInScope } from '../../context/trust.js';
import { secretPages } from '../../http/secret-page.js';
import { ownStdio } from '../../mcp/own-stdio.js';
import type { Cli } from '../cli.js';
import { untilInputEnds } from '../stop.js';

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
