import { type Command, InvalidArgumentError, Option } from 'commander';
import type { Cli, CommonFlags } from './cli.js';

/** Gathers a flag that may be given several times. */
export const several = (value: string, earlier: string[] = []): string[] => [...earlier, value];

/** The same, also split at commas. */
export const list = (value: string, earlier: string[] = []): string[] => [
  ...earlier,
  ...value.split(',').flatMap((item) => item.trim() || []),
];

export function integer(least: number, most = Number.MAX_SAFE_INTEGER): (value: string) => number {
  return (value) => {
    const number = Number(value);
    if (/^\d+$/.test(value) && number >= least && number <= most) return number;
    const upTo = most < Number.MAX_SAFE_INTEGER ? ` to ${most}` : '';
    throw new InvalidArgumentError(`It must be a whole number from ${least}${upTo}.`);
  };
}

export const PORT = integer(0, 65_535);

export function oneOf(flags: string, description: string, choices: readonly string[]): Option {
  return new Option(flags, description).choices(choices);
}

/** The flags of every command that changes a config. */
export function writing(command: Command): Command {
  return command
    .option('--dry-run', 'show the change and write nothing')
    .option('--no-verify', 'do not connect to servers')
    .option('-y, --yes', 'ask nothing, and consent to what needs it');
}

/** The flags of every command that logs in, for providers that depart from the standard. */
export function providerFlags(command: Command): Command {
  return command
    .option('--auth-param <NAME=value>', 'add this to the login URL', several)
    .option('--no-resource', 'log in without the resource parameter')
    .option('--issuer <url>', 'log in at this provider, whichever the server names')
    .addOption(oneOf('--redirect-host <host>', "the redirect's host", ['localhost', '127.0.0.1']));
}

// biome-ignore lint/suspicious/noExplicitAny: each command has flags and arguments of its own
type Handler = (cli: Cli<any>, ...args: any[]) => Promise<void>;

/** An action that loads its code only when it runs, so that no command pays for the others. */
export function run<Name extends string>(
  load: () => Promise<Record<NoInfer<Name>, Handler>>,
  name: Name,
) {
  return async function (this: Command): Promise<void> {
    const { openCli } = await import('./session.js');
    const module = await load();
    const namesConfig = this.getOptionValueSourceWithGlobals('config') !== 'default';
    const cli = await openCli(this.optsWithGlobals<CommonFlags>(), namesConfig, this.args[0]);
    try {
      // With its parent, so that `credentials list` is not taken for `list`.
      const command = this.parent?.parent ? `${this.parent.name()} ${this.name()}` : this.name();
      const chosen = namesConfig
        ? await (await import('./client-file.js')).withClientFile(cli, command, this.args[0])
        : cli;
      await module[name](chosen, ...this.processedArgs);
    } finally {
      await cli.close();
    }
  };
}

export const compact = (): Option => new Option('--compact', 'the default').hideHelp();
export const noCompact = (): Option =>
  new Option('--no-compact', 'give results whole, and not under 12,000 characters');
