// The mcp-remote bridge: a stdio entry that stands for a remote server.
import { hasReference, replaceReferences } from '../../system/environment.js';
import { compact, own } from '../../system/json.js';
import type { Losses, Portable } from './client.js';
import { filled } from './common.js';
import { variableName } from './names.js';

const LAUNCHER = /(^|[\\/])(npx|bunx|pnpm|pnpx|yarn|cmd)(\.cmd|\.exe)?$/i;
const BRIDGE = /(^|[\\/])mcp-remote(@[\w.^~-]+|\.cmd)?$/;
const BEFORE_BRIDGE = /^(-y|--yes|-q|--quiet|--|dlx|\/c|npx(\.cmd)?)$/i;
const FLAGS_WITH_VALUE = new Set([
  '--header',
  '--transport',
  '--ignore-tool',
  '--auth-timeout',
  '--host',
  '--resource',
  '--static-oauth-client-info',
  '--static-oauth-client-metadata',
]);

const TRANSPORTS = { 'sse-only': 'sse', 'sse-first': 'sse', 'http-only': 'streamableHttp' };

type Flag = [name: string, value: string];

/** The arguments that mcp-remote gets; `undefined` if the command starts something else. */
function bridgeArguments(command: string, args: string[]): string[] | undefined {
  if (BRIDGE.test(command)) return args;
  const programAt = args.findIndex((word) => !BEFORE_BRIDGE.test(word));
  const isLaunched = LAUNCHER.test(command) && BRIDGE.test(args[programAt] ?? '');
  return isLaunched ? args.slice(programAt + 1) : undefined;
}

function parseArguments(args: string[]): { url?: string; flags: Flag[] } {
  const flags: Flag[] = [];
  let url: string | undefined;
  for (let i = 0; i < args.length; i++) {
    const word = args[i] as string;
    if (FLAGS_WITH_VALUE.has(word)) flags.push([word, args[++i] ?? '']);
    else if (!word.startsWith('--')) url ??= word;
  }
  return { url, flags };
}

/** The remote server behind a bridge, or else the server as it is. */
export function fromBridge(server: Portable): Portable {
  const { command = '', args = [], env, cwd: _cwd, ...rest } = server;
  const given = bridgeArguments(command, args);
  if (!given) return server;
  const { url, flags } = parseArguments(given);
  if (!url) return { ...rest, skip: 'Its mcp-remote command names no URL.' };

  const values = (name: string): string[] =>
    flags.filter(([flag]) => flag === name).map(([, value]) => value);
  // The bridge fills in variables from the entry's own env.
  const expand = (text: string): string =>
    replaceReferences(text, (whole, name) => String(own(env, name) ?? whole));
  const parsed = values('--header').map((header) => /^([\w-]+):\s*(.*)$/s.exec(header));
  const wellFormed = parsed.filter((match) => match !== null);
  const headers = Object.fromEntries(
    wellFormed.map(([, name = '', value = '']) => [name, expand(value)]),
  );

  const notes = [...(server.notes ?? [])];
  if (wellFormed.length < parsed.length) {
    notes.push('A malformed --header was left out, as the bridge does.');
  }
  if (flags.some(([flag]) => /oauth|resource/.test(flag))) {
    notes.push("The bridge's OAuth settings were left out.");
  }
  const unused = Object.keys(env ?? {}).filter((name) => !given.join().includes(`{${name}}`));
  if (unused.length > 0) notes.push(`The bridge's env was left out: ${unused.join(', ')}.`);
  return compact({
    ...rest,
    url,
    transport: own(TRANSPORTS, values('--transport').at(-1) ?? '') as Portable['transport'],
    headers: filled(headers),
    deny: filled([...(server.deny ?? []), ...values('--ignore-tool')]),
    notes,
  });
}

/** The bridge command for a remote server. It takes over the deny list. */
export function toBridge(
  { url = '', transport, headers = {}, deny = [], ...rest }: Portable,
  losses: Losses,
): Portable {
  const headerArguments = Object.entries(headers).flatMap(([name, value]) => {
    if (!hasReference(value) && !value.includes(' ')) return ['--header', `${name}:${value}`];
    // Several clients break an argument at a space, so the whole value goes into one variable.
    const variable = /^\$\{(\w+)\}$/.exec(value)?.[1] ?? variableName(rest.name, name);
    losses.note(
      `Give it ${variable} in env yourself: the whole ${name} header, ` +
        `as in "${replaceReferences(value, () => '...')}".`,
    );
    losses.leaves(variable);
    return ['--header', `${name}:\${${variable}}`];
  });
  const { protocol, hostname } = new URL(url);
  const isLocal = ['localhost', '127.0.0.1'].includes(hostname);
  const args = ['-y', 'mcp-remote', url];
  if (transport === 'sse') args.push('--transport', 'sse-only');
  if (protocol === 'http:' && !isLocal) args.push('--allow-http');
  args.push(...headerArguments);
  for (const tool of deny) args.push('--ignore-tool', tool);
  return { ...rest, command: 'npx', args };
}
