// What a command's declaration is made of, and the flags that several commands have.

import { InvalidArgumentError } from 'commander';
import type { Cli } from '../cli.js';

export interface Flag {
  about: string;
  parse?(value: string, earlier: never): unknown;
  choices?: readonly string[];
  preset?: string | number;
  required?: true;
  hidden?: true;
}

/** By their usage, such as `--name <name>`. A text is short for `{about}`. */
export type Flags = Record<string, string | Flag>;

export interface Declared {
  about: string;
  /** What its help says of its arguments. */
  details?: string;
  flags?: Flags;
  /** Those of `COMMON` that its help lists, beside `--json`. It accepts the others too. */
  common?: string;
  /** Loads its code, so that no command pays for the others. */
  load?(): Promise<(cli: Cli<never>, ...args: never[]) => Promise<void>>;
  commands?: Commands;
  isDefault?: true;
}

/** By their usage, such as `remove <name>`. */
export type Commands = Record<string, Declared>;

/** A flag that may be given several times. */
export function several(about: string): Flag {
  return { about, parse: (value, earlier: string[] = []) => [...earlier, value] };
}

/** The same, also split at commas. */
export function list(about: string): Flag {
  const split = (value: string): string[] => value.split(',').flatMap((item) => item.trim() || []);
  return { about, parse: (value, earlier: string[] = []) => [...earlier, ...split(value)] };
}

export function integer(about: string, least = 1, most = Number.MAX_SAFE_INTEGER): Flag {
  function parse(value: string): number {
    const number = Number(value);
    if (/^\d+$/.test(value) && number >= least && number <= most) return number;
    const upTo = most < Number.MAX_SAFE_INTEGER ? ` to ${most}` : '';
    throw new InvalidArgumentError(`It must be a whole number from ${least}${upTo}.`);
  }
  return { about, parse };
}

export const port = (about: string): Flag => integer(about, 0, 65_535);
export const oneOf = (about: string, ...choices: string[]): Flag => ({ about, choices });

/** Every command accepts these, before or after its name. */
export const COMMON: Flags = {
  '--config <file>': { about: "the agent's JSON, JSONC or YAML file", preset: 'agent.json' },
  '--agent <id>': 'an agent in the store, in place of a file',
  '--scope <name>': 'the tenant whose records to use',
  '--user <name>': "the person within the scope (default: the home's owner)",
  '--database <url>': 'PostgreSQL in place of SQLite (or PATCHBAY_DATABASE_URL)',
  '--bundles <dir>': several('a folder of script bundles'),
  '--bundle-env <variable>': list('a variable that bundles may read'),
  '--no-health-checks': "do not run a bundle's healthz tool when verifying",
  '--catalog <file>': several("the team's own list of servers"),
  '--policy <file>': several("allowed servers and tools, beside the project's policy"),
  '--live-registry <url>': 'also ask this registry on every search',
  '--allow-host <host>': list('a private host or host:port that a model may reach'),
  '--ca-file <file>': 'further certificate authorities, as PEM',
  '--client-cert <file>': "a TLS client certificate for the command's server, as PEM",
  '--client-key <file>': 'its private key, as PEM',
  '--audit': 'record an audit trail (default: only under serve)',
  '--no-audit': 'record none',
  '--json': 'print one JSON value and nothing else',
};

export const AGENT = '--config --agent';
export const OWNER = '--scope --user';

export const YES: Flags = { '-y, --yes': 'ask nothing, and consent to what needs it' };
export const DRY_RUN: Flags = { '--dry-run': 'show the change and write nothing' };
export const WRITING: Flags = { ...DRY_RUN, '--no-verify': 'do not connect to servers', ...YES };

/** For providers of a login that depart from the standard. */
export const PROVIDER: Flags = {
  '--auth-param <NAME=value>': several('add this to the login URL'),
  '--no-resource': 'log in without the resource parameter',
  '--issuer <url>': 'log in at this provider, whichever the server names',
  '--redirect-host <host>': oneOf("the redirect's host", 'localhost', '127.0.0.1'),
};
