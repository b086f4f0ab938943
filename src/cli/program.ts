import { Command } from 'commander';
import { CREDENTIAL_KINDS } from '../config/credential-kinds.js';
import { PRODUCT } from '../system/version.js';
import { integer, list, oneOf, run, several, writing } from './declare.js';

const CLIENTS =
  'claude-desktop claude-code cursor vscode windsurf gemini codex opencode zed cline n8n-workflow'.split(
    ' ',
  );
const TYPES = CREDENTIAL_KINDS.map((kind) => kind.type);
const PORT = integer(0, 65_535);
const TIMEOUT = integer(1, 120_000);

function declareServers(program: Command): void {
  const edit = () => import('./commands/edit.js');
  program.commandsGroup("An agent's servers:");
  writing(program.command('add'))
    .description('find a server, verify it and add it to the config')
    .argument('[query-or-url...]')
    .option('--name <name>', "the server's name in the config")
    .option('--description <text>')
    .addOption(
      oneOf('--transport <transport>', 'default: whichever works', ['streamableHttp', 'sse']),
    )
    .option('--stdio', 'the arguments are a command, as in: add --name x --stdio -- node server.js')
    .option('--env <NAME=value>', 'a variable for a stdio server', several)
    .option('--credential <id>')
    .option('--login', 'log in with OAuth if the server wants it, also without a terminal')
    .option('--tools <names>', 'allow only these (default: those that it has now)', list)
    .option('--exclude <names>', 'allow all but these', list)
    .option(
      '--approval <names>',
      'all, none, or tool names (default: those not marked read-only)',
      list,
    )
    .option('--timeout-ms <n>', 'how long the server may take to connect', TIMEOUT)
    .action(run(() => import('./commands/add.js'), 'add'));
  writing(program.command('remove'))
    .description('remove a server')
    .argument('<name>')
    .action(run(edit, 'remove'));
  program.command('list').description('list the configured servers').action(run(edit, 'list'));
  writing(program.command('patch'))
    .description('apply a JSON Patch from a file, or - for stdin')
    .argument('<file>')
    .option('--base-hash <hash>', 'refuse unless the config still has this hash')
    .action(run(edit, 'patch'));
  program
    .command('search')
    .description('find servers by product or by task')
    .argument('<words...>')
    .option('--limit <n>', 'how many results', integer(1, 100))
    .action(run(() => import('./commands/search.js'), 'search'));
  program
    .command('verify')
    .description('connect to a server and list its tools, or say why that fails')
    .argument('[url-or-name]')
    .option('--all', 'every configured server, with what has drifted')
    .option('--accept', 'with --all: take the present tools as the known ones')
    .option('--fix', 'with --all: apply the patch that mends the config')
    .option('--credential <id>')
    .addOption(oneOf('--transport <transport>', 'the one to try first', ['streamableHttp', 'sse']))
    .option(
      '--provider <name>',
      'warn of tools that openai, openai-strict, anthropic or gemini would reject',
    )
    .option('--timeout-ms <n>', 'for the whole verification', TIMEOUT)
    .option('-y, --yes', 'ask nothing, and consent to what needs it')
    .action(run(() => import('./commands/verify.js'), 'verify'));
  program
    .command('call')
    .description('call a tool of a configured server')
    .argument('<server>')
    .argument('<tool>')
    .argument('[json]', 'the arguments, or - for stdin', '{}')
    .option('--timeout-ms <n>', 'for the call', integer(1))
    .option('-y, --yes', 'approve the call')
    .action(run(() => import('./commands/call.js'), 'call'));
}

function declareCredentials(program: Command): void {
  const load = () => import('./commands/credentials.js');
  const secretSources = (command: Command): Command =>
    command
      .option('--header <name>', "the header's name, so that only its value is read")
      .option(
        '--from-env <variable>',
        'store a reference to this variable instead of a value',
        several,
      )
      .option('--client-id <id>', 'for the client-credentials grant; the secret is read');
  program.commandsGroup('Credentials and requests:');
  const credentials = program.command('credentials').description('manage the vault');
  secretSources(credentials.command('add'))
    .description('store a secret, read from a prompt or stdin')
    .requiredOption('--type <type>', `${TYPES.slice(0, -1).join(', ')} or ${TYPES.at(-1)}`)
    .option('--name <name>')
    .option('--url <url>', 'the server that it is for')
    .option('--bundle <name>', 'the bundle that an environment credential is for')
    .action(run(load, 'add'));
  credentials
    .command('list')
    .description('list them, without their values')
    .action(run(load, 'list'));
  secretSources(credentials.command('replace'))
    .description('give one a new value under the same id')
    .argument('<id>')
    .action(run(load, 'replace'));
  credentials
    .command('remove')
    .description('delete one')
    .argument('<id>')
    .option('-y, --yes', 'even if the config uses it')
    .action(run(load, 'remove'));
  credentials
    .command('login')
    .description('log in to a server with OAuth')
    .argument('<url>')
    .option('--name <name>')
    .option('--id <id>', 'log in again under this credential')
    .option('--client-id <id>', 'a pre-registered client')
    .option('--client-secret-env <variable>', "the variable that holds that client's secret")
    .option('--client-metadata-url <url>', 'a client ID metadata document')
    .option('--oauth-scope <scopes>', 'in place of those that the server advertises')
    .option('--port <n>', 'for the redirect to 127.0.0.1', PORT)
    .option('--no-browser', 'only print the URL')
    .action(run(load, 'login'));
  credentials
    .command('rotate-key')
    .description('encrypt the vault under a new key: PATCHBAY_NEW_SECRET_KEY, or a generated one')
    .action(run(load, 'rotateKey'));
  program
    .command('answer')
    .description(
      "answer a model's request, or list those that wait; a secret is read from a prompt or stdin",
    )
    .argument('[request]')
    .option('--approve', 'give the consent')
    .option('--decline')
    .option('--value <text>', 'an answer to a question', several)
    .option('--credential <id>', 'use this stored credential')
    .option('--url <url>', 'the server that the credential is for')
    .action(run(() => import('./commands/answer.js'), 'answer'));
}

function declareModels(program: Command): void {
  const load = () => import('./commands/model.js');
  program.commandsGroup('For models:');
  program
    .command('tool')
    .description("run one of the six tools with a model's trust")
    .argument('<name>')
    .argument('[json]', 'its input, or - for stdin', '{}')
    .action(run(load, 'tool'));
  program
    .command('skill')
    .description('print the skill, or install it for a coding agent')
    .addOption(oneOf('--name <name>', 'which skill', ['agent-builder-mcp', 'bundle-authoring']))
    .option('--install <dir>', 'write DIR/<name>/SKILL.md')
    .action(run(load, 'skill'));
  program
    .command('mcp')
    .description('serve the skill and the six tools over MCP on stdio')
    .action(run(() => import('./commands/mcp.js'), 'mcp'));
}

function declareHosting(program: Command): void {
  const load = () => import('./commands/bundle.js');
  const listening = (command: Command, port: number): Command =>
    command
      .option('--port <n>', '0 takes a free one', PORT, port)
      .option('--host <address>', 'the address to listen on', '127.0.0.1')
      .option('--hostname <name>', 'a further name by which clients may reach it', several)
      .option('--cors <origin>', 'an origin whose pages may call it', several);
  program.commandsGroup('Hosting:');
  listening(program.command('host'), 3001)
    .description('serve script bundles as an MCP server')
    .argument('<path...>')
    .addOption(oneOf('--transport <transport>', 'default: stdio', ['stdio', 'streamable-http']))
    .option('--http-path <path>', 'the endpoint', '/mcp')
    .option('--credential <id>', 'an environment credential for the scripts')
    .option('--max-concurrent-tasks <n>', 'background tasks at once', integer(1))
    .action(run(() => import('./commands/host.js'), 'host'));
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
  listening(program.command('serve'), 7410)
    .description('serve the REST API, the console and the bundles')
    .option('--agents <dir>', 'keep agents as files in this folder')
    .option('--public-url <url>', 'where browsers and other services reach it')
    .option('--max-verifications <n>', 'requests that may verify at once', integer(1))
    .action(run(() => import('./commands/serve.js'), 'serve'));
}

function declareMigrations(program: Command): void {
  const clients = () => import('./commands/clients.js');
  const history = () => import('./commands/history.js');
  program.commandsGroup('Migrations:');
  writing(program.command('import'))
    .description("take servers from a client's config; without a file, list the configs found")
    .argument('[file]')
    .addOption(oneOf('--from <client>', 'default: told from the path and the content', CLIENTS))
    .option('--allow-lossy', 'even where a filter or an approval would be lost')
    .action(run(clients, 'importFrom'));
  program
    .command('export')
    .description("write the servers into a client's config")
    .addOption(oneOf('--to <client>', 'the client', CLIENTS).makeOptionMandatory())
    .option('--out <file>', "the client's file; without it, the result is printed")
    .option('--allow-lossy', 'even where a filter or an approval would be lost')
    .option('--dry-run', 'show the change and write nothing')
    .action(run(clients, 'exportTo'));
  writing(program.command('migrate'))
    .description('apply migrations to files, folders, globs or the store')
    .argument('<migrations>', 'a file or a folder of ES modules and .json patches')
    .argument('[target...]')
    .option('--store', 'also the agents in the store')
    .option('--check', 'write nothing, and exit with 1 if a migration is pending')
    .option('--move-credentials', 'let a credential follow its server to another origin')
    .option('--max-failures <n>', 'stop after this many agents have failed', integer(1))
    .option('--report <file>', 'write the JSON report there')
    .action(run(() => import('./commands/migrate.js'), 'migrate'));
  program
    .command('history')
    .description('show who changed the config, when and how')
    .option('--limit <n>', 'how many revisions', integer(1), 20)
    .action(run(history, 'history'));
  writing(program.command('undo'))
    .description('revert the last write, a given revision, or a whole migration run')
    .argument('[revision-or-run]')
    .action(run(history, 'undo'));
}

function declareUpkeep(program: Command): void {
  const settings = () => import('./commands/settings.js');
  const registry = () => import('./commands/registry.js');
  program.commandsGroup('Upkeep:');
  const saved = program.command('settings').description('show or change the saved settings');
  saved.command('show', { isDefault: true }).description('show them').action(run(settings, 'show'));
  saved
    .command('add')
    .description('add to a list')
    .argument('<key>')
    .argument('<value...>')
    .action(run(settings, 'add'));
  saved
    .command('set')
    .description('replace a value')
    .argument('<key>')
    .argument('<value...>')
    .action(run(settings, 'set'));
  saved
    .command('remove')
    .description('remove a value, or a whole key')
    .argument('<key>')
    .argument('[value...]')
    .action(run(settings, 'remove'));
  const sources = program.command('registry').description('keep the search sources current');
  sources
    .command('sync')
    .description('copy a registry into the store, for search')
    .option('--url <url>', 'default: the official MCP Registry')
    .action(run(registry, 'sync'));
  sources
    .command('check')
    .description(
      'contact every hosted server of the --catalog files, or of the built-in catalog, and compare',
    )
    .option('--built-in', 'check the built-in catalog')
    .action(run(registry, 'check'));
}

/** Every command and flag. This is public surface, which a test compares with a snapshot. */
export function createProgram(): Command {
  const program = new Command('patchbay')
    .description('Connects agents to MCP servers, and leaves their config valid and verified.')
    .version(PRODUCT.version)
    .exitOverride()
    .configureHelp({ showGlobalOptions: true })
    .showHelpAfterError('(add --help for the usage)')
    .option('--config <file>', "the agent's JSON, JSONC or YAML file", 'agent.json')
    .option('--agent <id>', 'an agent in the store, in place of a file')
    .option('--scope <name>', 'the tenant whose records to use')
    .option('--database <url>', 'PostgreSQL in place of SQLite (or PATCHBAY_DATABASE_URL)')
    .option('--bundles <dir>', 'a folder of script bundles', several)
    .option('--bundle-env <variable>', 'a variable that bundles may read', list)
    .option('--no-health-checks', "do not run a bundle's healthz tool when verifying")
    .option('--catalog <file>', "the team's own list of servers", several)
    .option('--live-registry <url>', 'also ask this registry on every search')
    .option('--allow-host <host>', 'a private host or host:port that a model may reach', list)
    .option('--ca-file <file>', 'further certificate authorities, as PEM')
    .option('--json', 'print one JSON value and nothing else');
  for (const declare of [
    declareServers,
    declareCredentials,
    declareModels,
    declareHosting,
    declareMigrations,
    declareUpkeep,
  ]) {
    declare(program);
  }
  return program;
}
