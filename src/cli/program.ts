import { Command, type Help, Option } from 'commander';
import { PRODUCT } from '../system/version.js';
import type { CommonFlags } from './cli.js';
import { CREDENTIALS, PROJECT, SERVERS } from './declared/agent.js';
import { COMMON, type Commands, type Declared, type Flag, type Flags } from './declared/command.js';
import { HOSTING, MIGRATIONS, MODELS, UPKEEP } from './declared/operation.js';

const EVERYDAY = ['init', 'add', 'list', 'verify', 'setup', 'check', 'lock', 'answer'];
const GROUPS: Record<string, Commands> = {
  Servers: SERVERS,
  Project: PROJECT,
  Secrets: CREDENTIALS,
  Models: MODELS,
  Hosting: HOSTING,
  Changes: MIGRATIONS,
  Upkeep: UPKEEP,
};
const COLUMNS = 80;
const SEE_ALSO = '`patchbay --help` lists the other commands, and the flags that all accept.';

const nameIn = (usage: string): string => usage.replace(/ .*/, '');

function overview(program: Command, help: Help): string {
  const row = (label: string, text = ''): string => `  ${label.padEnd(9)}${text}`;
  const about = (name: string) => program.commands.find((each) => each.name() === name)?.summary();
  const others = (commands: Commands): string[] =>
    Object.keys(commands)
      .map(nameIn)
      .filter((name) => !EVERYDAY.includes(name));
  const common = Object.keys(COMMON).map(nameIn).join(' ');
  return [
    'Usage: patchbay COMMAND [flags]',
    program.description(),
    '\nMost days:',
    ...EVERYDAY.map((name) => row(name, about(name))),
    '\nMore commands:',
    ...Object.entries(GROUPS).map(([title, commands]) => row(title, others(commands).join(', '))),
    '\nFlags that every command accepts:',
    help.boxWrap(common, COLUMNS - 2).replace(/^/gm, '  '),
    '\n`patchbay COMMAND --help` explains a command and its flags. -V is the version.\n',
  ].join('\n');
}

function addFlags(command: Command, flags: Flags = {}): void {
  for (const [usage, given] of Object.entries(flags)) {
    const flag: Flag = typeof given === 'string' ? { about: given } : given;
    const option = new Option(usage, flag.about).default(flag.preset);
    if (flag.parse) option.argParser(flag.parse as (value: string) => unknown);
    if (flag.choices) option.choices(flag.choices);
    command.addOption(
      option.makeOptionMandatory(flag.required === true).hideHelp(flag.hidden === true),
    );
  }
}

async function perform(command: Command, load: NonNullable<Declared['load']>): Promise<void> {
  const { openCli } = await import('./session.js');
  const handler = await load();
  const {
    parent,
    args: [target],
  } = command;
  const namesConfig = command.getOptionValueSourceWithGlobals('config') !== 'default';
  const cli = await openCli(command.optsWithGlobals<CommonFlags>(), namesConfig, target);
  try {
    // With its parent, so that `credentials list` is not taken for `list`.
    const name = parent?.parent ? `${parent.name()} ${command.name()}` : command.name();
    const chosen = namesConfig
      ? await (await import('./client-file.js')).withClientFile(cli, name, target)
      : cli;
    // Each handler has types for the flags and arguments that it declares.
    await handler(chosen as never, ...(command.processedArgs as never[]));
  } finally {
    await cli.close();
  }
}

function addCommands(program: Command, parent: Command, commands: Commands, inherited = ''): void {
  for (const [usage, declared] of Object.entries(commands)) {
    const { about, details, flags, common = inherited, load, isDefault } = declared;
    const command = parent.command(usage, { isDefault }).summary(about);
    const listed = [...common.split(' '), '--json'];
    command.description(details ? `${about}\n${details}` : about).configureHelp({
      showGlobalOptions: true,
      visibleGlobalOptions: () => program.options.filter(({ long = '' }) => listed.includes(long)),
    });
    command.addHelpText('after', `\n${SEE_ALSO}`);
    addFlags(command, flags);
    if (load) command.action(() => perform(command, load));
    if (declared.commands) addCommands(program, command, declared.commands, common);
  }
}

/** Every command and flag. This is public surface, which a test compares with a snapshot. */
export function createProgram(): Command {
  const program = new Command('patchbay')
    .description('Connects agents to MCP servers, and leaves their config valid and verified.')
    .version(PRODUCT.version)
    .exitOverride()
    .showHelpAfterError('(add --help for the usage)')
    .configureHelp({ formatHelp: overview });
  addFlags(program, COMMON);
  for (const commands of Object.values(GROUPS)) addCommands(program, program, commands);
  return program;
}
