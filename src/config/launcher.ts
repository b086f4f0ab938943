// What a command would fetch and run: a package, an image, or nothing that can be told.

import { hasReference } from '../system/environment.js';
import type { JsonObject } from '../system/json.js';
import { own } from '../system/json.js';
import { secretsIn } from '../system/mask.js';
import { quote } from '../system/text.js';
import type { ServerEntry, StdioEntry } from './entry.js';

/** `rest` is where the program's own arguments begin. */
export interface PackageLaunch {
  kind: 'npm' | 'python';
  launcher: string;
  specs: string[];
  /** Named apart from the packages. Default: the first package's own. */
  program?: string;
  /** By their long names, with `true` for a switch. */
  options: [name: string, value: string | true][];
  rest: number;
}
export type Launch =
  | PackageLaunch
  | { kind: 'image'; image: string; at: number }
  | { kind: 'unpinnable'; why: string };

/** The code that an entry starts, as it was agreed to. It has no secret, and nothing of one machine. */
export interface CodePin {
  /** A hash of what the entry names. The pin does not hold for an entry that names other code. */
  for: string;
  /** Of the packages that it names. */
  versions?: Record<string, string>;
  /** The `packages` of npm's lock file. */
  npm?: Record<string, JsonObject>;
  python?: { version: string; requirements: string[] };
  digest?: string;
  /** A hash of each. Only for a locked agent. */
  files?: Record<string, string>;
}

const words = (text: string): string[] => text.trim().split(/\s+/);
/** The options that we can honour. With any other, we could not tell what the launcher would do. */
const GRAMMARS = {
  npm: {
    naming: ['--package'],
    values: words('--registry --loglevel'),
    switches: words(
      '--yes --quiet --silent --bun --prefer-offline --prefer-online --ignore-scripts',
    ),
    short: { '-p': '--package', '-y': '--yes', '-q': '--quiet', '-s': '--silent' },
  },
  python: {
    naming: ['--from', '--spec'],
    values:
      words(`--python --with --index --default-index --index-url --extra-index-url --index-strategy
      --prerelease --exclude-newer --allow-insecure-host`),
    switches: words('--quiet --isolated --native-tls --refresh --no-cache --no-progress'),
    short: {
      '-p': '--python',
      '-w': '--with',
      '-i': '--index-url',
      '-q': '--quiet',
      '-n': '--no-cache',
    },
  },
};
const RUNNERS: [kind: PackageLaunch['kind'], lead: string[]][] = [
  ...['npx', 'bunx', 'pnpx', 'pnpm dlx', 'bun x', 'npm exec', 'npm x'].map((lead) => [
    'npm',
    words(lead),
  ]),
  ...['uvx', 'uv tool run', 'pipx run'].map((lead) => ['python', words(lead)]),
] as never;
/** Other ways to run whatever a registry has today. */
const FETCHES =
  /(^|[\s;&|"'/])(npx|bunx|pnpx|uvx|dlx|pipx run|jbang|dnx|nix run|(docker|podman)[ -](run|compose)|uv run\b.* --with|go run \S+@\S*|deno\b.* (npm|jsr|https):\S*)(\.cmd)?(\s|$)/;
const WRAPPERS =
  /^((ba|z|da)?sh|cmd|powershell|pwsh|wsl|env|sudo|timeout|op|doppler|dotenvx?|yarn|pnpm|uv|go|deno|nix|jbang|dnx|docker(-compose)?|podman)$/;
const ENGINE_SWITCHES =
  /^(-[itdPq]+|--(rm|rmi|init|interactive|tty|detach|privileged|read-only|publish-all|quiet|sig-proxy|no-healthcheck|oom-kill-disable|replace|env-host|no-hosts|tls-verify|use-api-socket))$/;
const ON_THIS_MACHINE = /^([./~]|\$\{workspaceFolder|[a-z]:\\|file:)/i;
const FROM_ELSEWHERE = /:\/\/|^(git|github|gitlab|bitbucket)[:+@]|^[\w.-]+\/[\w.-]+(#|$)/;
const COMMIT = /[#@][0-9a-f]{40}\b/;

const unpinnable = (why: string): Launch => ({ kind: 'unpinnable', why });
const launcherOf = ({ command }: StdioEntry): string =>
  // One that came with the project could be anything.
  /^\.|^[^/\\:]+[/\\]/.test(command)
    ? ''
    : (command.split(/[\\/]/).at(-1) ?? '').replace(/\.(cmd|exe)$/i, '');

function faultOf(spec: string): string | undefined {
  if (hasReference(spec) || secretsIn(spec).length > 0)
    return 'its package is named with a variable or a secret';
  return FROM_ELSEWHERE.test(spec) && !COMMIT.test(spec)
    ? `${quote(spec)} names no commit`
    : undefined;
}

function packageLaunch(
  kind: PackageLaunch['kind'],
  launcher: string,
  args: string[],
  from: number,
): Launch | undefined {
  const { naming, values, switches, short } = GRAMMARS[kind];
  const options: PackageLaunch['options'] = [];
  const named: string[] = [];
  let at = from;
  for (; args[at]?.startsWith('-'); at++) {
    const [given = '', attached] = (args[at] as string).split(/(?<=^-[\w-]+)=/, 2);
    const name = (own(short, given) as string | undefined) ?? given;
    if (name === '--no' || name === '--no-install') return undefined;
    if (naming.includes(name)) named.push(attached ?? args[++at] ?? '');
    else if (values.includes(name)) options.push([name, attached ?? args[++at] ?? '']);
    else if (switches.includes(name)) options.push([name, true]);
    else if (name !== '--') return unpinnable(`${launcher} is given ${quote(given)}`);
  }
  const first = args[at];
  if (first === undefined) return undefined;
  const added = options.flatMap(([name, value]) => (name === '--with' ? String(value) : []));
  const specs = [...(named.length > 0 ? named : [first]), ...added];
  if (specs.some((spec) => ON_THIS_MACHINE.test(spec))) return undefined;
  const fault = specs.map(faultOf).find(Boolean);
  if (fault) return unpinnable(fault);
  const rest = at + (launcher === 'npm' && args[at + 1] === '--' ? 2 : 1);
  return { kind, launcher, specs, program: named.length > 0 ? first : undefined, options, rest };
}

function imageLaunch(args: string[]): Launch | undefined {
  let at = args.indexOf('run') + 1;
  while (args[at]?.startsWith('-')) {
    const word = args[at] as string;
    at += ENGINE_SWITCHES.test(word) || /^--.*=|^-[^-itd]./.test(word) ? 1 : 2;
  }
  const image = args[at];
  if (!image || image.includes('@sha256:')) return undefined;
  return hasReference(image)
    ? unpinnable('its image is named with a variable')
    : { kind: 'image', image, at };
}

/** `undefined` for a command that fetches nothing, or whose own words say exactly what. */
export function launchOf(entry: ServerEntry): Launch | undefined {
  if (entry.transport !== 'stdio') return undefined;
  const { args = [] } = entry;
  const launcher = launcherOf(entry);
  const all = [launcher, ...args];
  const [kind, lead] = RUNNERS.find(([, lead]) => lead.every((word, at) => all[at] === word)) ?? [];
  if (kind && lead) return packageLaunch(kind, launcher, args, lead.length - 1);
  if (/^(docker|podman) (container )?run /.test(all.join(' '))) return imageLaunch(args);
  const fetches = WRAPPERS.test(launcher) && FETCHES.test(all.join(' '));
  return fetches ? unpinnable(`it is fetched through ${launcher}`) : undefined;
}
