import type { Command } from 'commander';
import { integer, noCompact, oneOf, PORT, run, several } from '../declare.js';

const HOST_PORT = 3001;
const SERVE_PORT = 7410;

export function declareHosting(program: Command): void {
  const load = () => import('../commands/bundle.js');
  const listening = (command: Command, port: number): Command =>
    command
      .option('--port <n>', '0 takes a free one', PORT, port)
      .option('--host <address>', 'the address to listen on', '127.0.0.1')
      .option('--hostname <name>', 'a further name by which clients may reach it', several)
      .option('--cors <origin>', 'an origin whose pages may call it', several);
  program.commandsGroup('Hosting:');

  listening(program.command('host'), HOST_PORT)
    .description('serve script bundles as an MCP server')
    .argument('<path...>')
    .addOption(oneOf('--transport <transport>', 'default: stdio', ['stdio', 'streamable-http']))
    .option('--http-path <path>', 'the endpoint', '/mcp')
    .option('--credential <id>', 'an environment credential for the scripts')
    .option('--max-concurrent-tasks <n>', 'background tasks at once', integer(1))
    .action(run(() => import('../commands/host.js'), 'host'));

  const bundle = program.command('bundle').description('write and check script bundles');

  bundle
    .command('new')
    .description('make a working bundle to start from')
    .argument('<name>')
    .option('--in <dir>', 'default: the first --bundles folder given, or this one')
    .addOption(oneOf('--format <format>', 'default: shell-as-mcp', ['shell-as-mcp', 'mcp-scripts']))
    .action(run(load, 'create'));

  bundle
    .command('lint')
    .description('check bundles without running them')
    .argument('[path...]')
    .action(run(load, 'lint'));

  bundle
    .command('test')
    .description('install what bundles need, and run their health checks and smoke tests')
    .argument('[path...]')
    .action(run(load, 'test'));

  listening(program.command('serve'), SERVE_PORT)
    .description('serve the REST API, the console and the bundles')
    .option('--agents <dir>', 'keep agents as files in this folder')
    .option('--public-url <url>', 'where browsers and other services reach it')
    .option('--max-verifications <n>', 'requests that may verify at once', integer(1))
    .addOption(noCompact())
    .action(run(() => import('../commands/serve.js'), 'serve'));
}
