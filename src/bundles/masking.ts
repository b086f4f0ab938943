// Which values are masked in what a tool returns.
import { existsSync } from 'node:fs';
import type { Environment } from '../system/environment.js';
import { DISTINCTIVE_LENGTH, looksSecret } from '../system/secret-shapes.js';
import type { Runtime } from './tool.js';

/** Masking a shorter value would garble ordinary output. */
const SHORTEST_SECRET = 6;
const LOGIN_IN_URL = /(?<=:\/\/)[^\s/?#:]*:[^\s/?#]+(?=@)/g;

/** A key in base64 may start with a slash too. */
function isPath(value: string): boolean {
  const topFolder = /^\/[^/]+/.exec(value)?.[0];
  return topFolder !== undefined && existsSync(topFolder);
}

/**
 * What looks like a secret among a script's variables. Those that the bundle itself has `written`
 * are often plain words, so they must be longer to count.
 */
export function likelySecrets(variables: Environment, written: Environment): string[] {
  return Object.entries(variables).flatMap(([name, value]) => {
    const shortest = Object.hasOwn(written, name) ? DISTINCTIVE_LENGTH : SHORTEST_SECRET;
    if (value.length < shortest) return [];
    if (looksSecret(name) && !isPath(value)) return [value];
    return value.match(LOGIN_IN_URL) ?? [];
  });
}

/** The credential's values and those that a tool has `found`, but for what is said to be no secret. */
export function maskedValues(
  { secrets, notSecret = [] }: Runtime,
  found: readonly string[] = [],
): string[] {
  const shown = notSecret.map((name) => secrets[name]);
  const held = Object.entries(secrets).filter(([name]) => !notSecret.includes(name));
  return [...held.map(([, value]) => value), ...found.filter((value) => !shown.includes(value))];
}
