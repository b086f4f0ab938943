// When two entries are the same. There are three answers, from strict to loose: the same connection,
// the same target, and a shared mark. Stored records have hashes of all three, so none may change.
// An entry need not be valid, since a faulty one still says what its owner meant.

import { isIP } from 'node:net';
import { unescape as unescapeQuery } from 'node:querystring';
import ipaddr from 'ipaddr.js';
import { cleanName } from '../schemas/names.js';
import { parseHttpUrl } from '../system/fetch.js';
import type { JsonObject } from '../system/json.js';
import { compact, fingerprint, isObject, own } from '../system/json.js';
import { EACH_USER } from './entry.js';
import { nameOf } from './servers.js';

/** The fields that decide what an entry connects to, with their defaults. */
function targetOf(entry: unknown): JsonObject {
  const fields = isObject(entry) ? entry : {};
  const { transport = 'streamableHttp', url, headers, bundle, command, args, env, cwd } = fields;
  if (transport === 'bundle') return { transport, bundle };
  if (transport === 'stdio') {
    const expand = fields.expand || undefined;
    return { transport, command, args: args ?? [], env: env ?? {}, expand, cwd };
  }
  return { transport, url, headers: Object.keys(headers ?? {}).length > 0 ? headers : undefined };
}

/**
 * Equal for entries with the same target and credential. `authentication` is left out, since the
 * credential alone decides what is sent; whether the two fit is a check of its own.
 */
export function connectionKey(entry: unknown): string {
  return fingerprint(compact({ ...targetOf(entry), credential: own(entry, 'credential') }));
}

/** Equal for entries that run or contact the same thing, under whichever name and credential. */
export function targetKey(entry: unknown): string {
  return fingerprint(compact(targetOf(entry)));
}

/** Programs that only start another, and the words that tell them to. */
const LAUNCHERS = new Set(
  `npx npm pnpm pnpx yarn bun bunx deno node tsx uv uvx pipx python python3 py docker podman java
   go dotnet ruby php bash sh zsh env cmd exec run dlx tool x c`.split(/\s+/),
);
/** Options whose value, in the next word, is not the program. */
const OPTIONS_WITH_VALUE = new Set(
  '-v --volume --env --env-file --mount --name --network --directory --with --python'.split(' '),
);

export function hostOf({ hostname, port }: URL): string {
  const name = hostname.replace(/\.$/, '').replace(/^www\./, '');
  const address = name.replace(/^\[|\]$/g, '');
  const parsed = isIP(address) ? ipaddr.process(address) : undefined;
  const isLocal = parsed
    ? ['loopback', 'unspecified'].includes(parsed.range())
    : name === 'localhost' || name.endsWith('.localhost');
  const usualPort = ['', '80', '443'].includes(port);
  return `${isLocal ? 'localhost' : (parsed?.toString() ?? name)}${usualPort ? '' : `:${port}`}`;
}

/** The bundle that a patchbay would serve at this path. */
export function bundleAt({ pathname }: URL): string | undefined {
  const segments = unescapeQuery(pathname).toLowerCase().split('/').filter(Boolean);
  const [folder, name, last] = segments.slice(-3);
  return folder === 'bundles' && last === 'mcp' ? name : undefined;
}

function placesOfUrl(url: URL, ownPrefix: string | undefined): string[] {
  const bundle = bundleAt(url);
  if (!bundle) return [`host ${hostOf(url)}`];
  // We know that each of our own mounts is one bundle. Of any other host we know nothing.
  const isOurs = ownPrefix !== undefined && url.href.startsWith(ownPrefix);
  return isOurs ? [`bundle ${bundle}`] : [`bundle ${bundle}`, `host ${hostOf(url)}`];
}

/** `server` for `/usr/bin/Server.exe`, and `@acme/server` for `@acme/server@1.2`. */
function programName(word: string): string {
  const name = word.startsWith('@') ? word : (word.split(/[\\/]/).findLast(Boolean) ?? word);
  const [unversioned = ''] = name.slice(1).split(/[@:=]/, 1);
  return (name.slice(0, 1) + unversioned).replace(/\.(exe|cmd|bat)$/i, '').toLowerCase();
}

/** What a command runs, whichever launcher, version, flags and variables it runs it with. */
function placesOfCommand(words: string[]): string[] {
  const operands = words.filter((word, index) => {
    const isValue = OPTIONS_WITH_VALUE.has(words[index - 1] ?? '');
    return !word.startsWith('-') && !isValue && !/^\w+=(?!=)/.test(word);
  });
  const [program, ...rest] = operands.map(programName).filter((name) => !LAUNCHERS.has(name));
  // A bridge such as mcp-remote is the server at its URL, and `patchbay host` is its bundles.
  const urls = operands.flatMap((word) => parseHttpUrl(word) ?? []);
  const hosted = rest[0] === 'host' ? rest.slice(1) : [];
  return [
    `program ${program ?? words[0]}`,
    ...urls.flatMap((url) => placesOfUrl(url, undefined)),
    ...hosted.map((name) => `bundle ${name.replace(/\.\w+$/, '')}`),
  ];
}

/** Where an entry connects to: a host and port, a bundle, or a program. */
export function placesOf(entry: unknown, ownPrefix?: string): string[] {
  if (!isObject(entry)) return [];
  const { url, bundle, command, args } = entry;
  const places: string[] = [];
  const parsed = typeof url === 'string' ? parseHttpUrl(url) : undefined;
  if (parsed) places.push(...placesOfUrl(parsed, ownPrefix));
  if (typeof bundle === 'string') places.push(`bundle ${bundle.toLowerCase()}`);
  if (typeof command !== 'string') return places;
  const words = [command, ...(Array.isArray(args) ? args : [])].map(String);
  return places.concat(placesOfCommand(words));
}

/**
 * Two entries may be the same server when they share a place, a name or a credential. This errs
 * towards yes: taking two servers for one costs the person a question, while taking one for two
 * would be a way round its filter.
 */
export function marksOf(entry: unknown, ownPrefix?: string): string[] {
  const marks = placesOf(entry, ownPrefix);
  const name = nameOf(entry);
  const credential = own(entry, 'credential');
  if (name) marks.push(`name ${cleanName(name).toLowerCase()}`);
  if (typeof credential === 'string' && credential && credential !== EACH_USER)
    marks.push(`credential ${credential}`);
  return marks;
}
