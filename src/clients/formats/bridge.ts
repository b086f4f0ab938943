// The mcp-remote bridge: a stdio entry that stands for a remote server.
import { REFERENCE } from '../../system/environment.js';
import { compact, own } from '../../system/json.js';
import type { Losses, Portable } from './client.js';
import { filled } from './common.js';

const LAUNCHER = /(^|[\\/])(npx|bunx|pnpm|pnpx|yarn|cmd)(\.cmd|\.exe)?$/i;
const BRIDGE = /(^|[\\/])mcp-remote(@[\w.^~-]+|\.cmd)?$/;
const BEFORE_BRIDGE = /^(-y|--yes|-q|--quiet|--|dlx|\/c|npx(\.cmd)?)$/i;
const WITH_VALUE =
  /^--(header|transport|ignore-tool|auth-timeout|host|resource|static-oauth-client-(info|metadata))$/;

/** The remote server behind a bridge, or else the server as it is. */
export function fromBridge(server: Portable): Portable {
  const { command = '', args = [], env, cwd: _cwd, ...rest } = server;
  const start = BRIDGE.test(command) ? 0 : args.findIndex((word) => !BEFORE_BRIDGE.test(word)) + 1;
  if (!BRIDGE.test(command) && !(LAUNCHER.test(command) && BRIDGE.test(args[start - 1] ?? '')))
    return server;

  const flags: [name: string, value: string][] = [];
  const positional: string[] = [];
  for (let i = start; i < args.length; i++) {
    const word = args[i] as string;
    if (WITH_VALUE.test(word)) flags.push([word, args[++i] ?? '']);
    else if (!word.startsWith('--')) positional.push(word);
  }
  const [url] = positional;
  if (!url) return { ...rest, skip: 'Its mcp-remote command names no URL.' };
  const values = (name: string): string[] =>
    flags.filter(([flag]) => flag === name).map(([, value]) => value);
  const pairs = values('--header').map(
    (header) => /^([\w-]+):\s*(.*)$/s.exec(header)?.slice(1) as [string, string] | undefined,
  );
  // The bridge fills in variables from the entry's own env.
  const expand = (text: string): string =>
    text.replace(REFERENCE, (whole, name) => String(own(env, name) ?? whole));
  const headers = Object.fromEntries(
    pairs.flatMap((pair) => (pair ? [[pair[0], expand(pair[1])]] : [])),
  );
  const transports = { 'sse-only': 'sse', 'sse-first': 'sse', 'http-only': 'streamableHttp' };
  return compact({
    ...rest,
    url,
    transport: own(transports, values('--transport').at(-1) ?? '') as Portable['transport'],
    headers: filled(headers),
    deny: filled([...(server.deny ?? []), ...values('--ignore-tool')]),
    notes: [
      ...(server.notes ?? []),
      ...(pairs.includes(undefined)
        ? ['A malformed --header was left out, as the bridge does.']
        : []),
      ...(flags.some(([flag]) => /oauth|resource/.test(flag))
        ? ["The bridge's OAuth settings were left out."]
        : []),
    ],
  });
}

/** The bridge command for a remote server. It takes over the deny list. */
export function toBridge(
  { url = '', transport, headers = {}, deny = [], ...rest }: Portable,
  losses: Losses,
): Portable {
  const headerArguments = Object.entries(headers).flatMap(([name, value]) => {
    // Several clients break an argument at a space, so the whole value goes into one variable.
    const variable = /^\$\{(\w+)\}$/.exec(value)?.[1] ?? variableName(rest.name, name);
    losses.note(
      `Give it ${variable} in env yourself: the whole ${name} header, as in "${value.replace(REFERENCE, '...')}".`,
    );
    losses.leaves(variable);
    return ['--header', `${name}:\${${variable}}`];
  });
  const { protocol, hostname } = new URL(url);
  const args = [
    ...['-y', 'mcp-remote', url],
    ...(transport === 'sse' ? ['--transport', 'sse-only'] : []),
    ...(protocol === 'http:' && !['localhost', '127.0.0.1'].includes(hostname)
      ? ['--allow-http']
      : []),
    ...headerArguments,
    ...deny.flatMap((tool) => ['--ignore-tool', tool]),
  ];
  return { ...rest, command: 'npx', args };
}

/** `CRM_TOKEN` for `crm` and `token`. */
export function variableName(...parts: string[]): string {
  const words =
    parts
      .join('_')
      .normalize('NFKD')
      .replace(/\p{M}/gu, '')
      .toUpperCase()
      .match(/[A-Z0-9]+/g) ?? [];
  return words.join('_').replace(/^(?=\d|$|PATCHBAY_)/, 'MCP_');
}
