import { unescape as unescapeQuery } from 'node:querystring';
import { parseHttpUrl } from '../system/fetch.js';
import { fingerprint, isObject } from '../system/json.js';

/** A server is often reached at both `/mcp` and `/sse`, and by other spellings of one path. */
function placesOf({ host, pathname, searchParams }: URL): string[] {
  const path = unescapeQuery(pathname).toLowerCase().replace(/\/+/g, '/');
  const place = host.replace(/\.(?=:|$)/, '') + path.replace(/(\/(mcp|sse))?\/?$/, '');
  // A parameter may choose among servers at one path, as `project=prod` does.
  return [
    place,
    ...[...searchParams].slice(0, 50).map((parameter) => `${place} ${parameter.join('=')}`),
  ];
}

/**
 * What makes an entry the same server as another: where it connects, its name, or its credential.
 * The entry need not be valid, since a faulty one still says what its owner meant to restrict.
 */
export function identitiesOf(entry: unknown): string[] {
  if (!isObject(entry)) return [];
  const { name, credential, bundle, command, args = [], env = {}, cwd } = entry;
  const url = typeof entry.url === 'string' ? parseHttpUrl(entry.url) : undefined;
  const places = url
    ? placesOf(url)
    : command
      ? [fingerprint([command, args, env, cwd])]
      : [bundle];
  return Object.entries({ at: places, named: [name], with: [credential] }).flatMap(
    ([kind, values]) =>
      values.flatMap((value) => (typeof value === 'string' && value ? `${kind} ${value}` : [])),
  );
}
