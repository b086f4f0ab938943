import { hash } from 'node:crypto';
import { isExactNumber, isSameNumber, stringifyExact } from './exact-json.js';

export type JsonObject = Record<string, unknown>;

const LIKE_ASSIGNED = { enumerable: true, writable: true, configurable: true };

export function isObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** `isObject`, but false for what is written as a number. */
export function isMap(value: unknown): value is JsonObject {
  return isObject(value) && !isExactNumber(value);
}

/** `parent[key]`, but never something inherited such as `constructor`. */
export function own(parent: unknown, key: string | number): unknown {
  const isContainer = typeof parent === 'object' && parent !== null;
  return isContainer && Object.hasOwn(parent, key) ? (parent as JsonObject)[key] : undefined;
}

/** Several times faster than `Object.fromEntries`, and as safe with the key `__proto__`. */
function setOwn(target: JsonObject, key: string, value: unknown): void {
  if (key !== '__proto__') target[key] = value;
  else Object.defineProperty(target, key, { value, ...LIKE_ASSIGNED });
}

export function mapValues<T, U>(
  record: Record<string, T>,
  map: (value: T, key: string) => U,
): Record<string, U> {
  const mapped: Record<string, U> = {};
  for (const key of Object.keys(record)) setOwn(mapped, key, map(record[key] as T, key));
  return mapped;
}

/** A shallow copy without the `undefined` members. */
export function compact<T extends object>(value: T): T {
  const copy: JsonObject = {};
  for (const key of Object.keys(value)) {
    const member = (value as JsonObject)[key];
    if (member !== undefined) setOwn(copy, key, member);
  }
  return copy as T;
}

/** A deep copy of plain data, in a fraction of the time of `structuredClone`. */
export function copyJson<T>(value: T): T {
  if (Array.isArray(value)) return value.map(copyJson) as T;
  return isObject(value) ? (mapValues(value, copyJson) as T) : value;
}

export function parseJsonOr(text: string, fallback?: unknown): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return fallback;
  }
}

export function sortKeys(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(sortKeys);
  if (!isObject(value)) return value;
  const sorted: JsonObject = {};
  for (const key of Object.keys(value).sort()) setOwn(sorted, key, sortKeys(value[key]));
  return sorted;
}

/** Compact JSON with the keys sorted at every depth. */
export function canonicalJson(value: unknown): string {
  return stringifyExact(sortKeys(value)) ?? 'undefined';
}

export function sameJson(a: unknown, b: unknown): boolean {
  if (a === b || Object.is(a, b)) return true;
  if (Array.isArray(a)) {
    return Array.isArray(b) && a.length === b.length && a.every((item, i) => sameJson(item, b[i]));
  }
  if (isExactNumber(a)) return isExactNumber(b) && isSameNumber(a.$exactNumber, b.$exactNumber);
  if (!isObject(a) || !isObject(b)) return false;
  const keys = Object.keys(a);
  return (
    keys.length === Object.keys(b).length &&
    keys.every((key) => Object.hasOwn(b, key) && sameJson(a[key], b[key]))
  );
}

export function sha256(text: string): string {
  return hash('sha256', text);
}

/** A short, stable name for a value, for use in record ids. */
export function fingerprint(value: unknown): string {
  return sha256(canonicalJson(value)).slice(0, 32);
}

/** `Object.values`, but faster for an object with thousands of keys, and with no copy of a list. */
export function membersOf(container: object): unknown[] {
  if (Array.isArray(container)) return container;
  return Object.keys(container).map((key) => (container as JsonObject)[key]);
}

/** Stops at the limit, so it is safe on values that would overflow the stack, and on cycles. */
export function deeperThan(value: unknown, levels: number): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return levels <= 0 || membersOf(value).some((member) => deeperThan(member, levels - 1));
}

export function jsonBytes(value: unknown): number {
  return Buffer.byteLength(JSON.stringify(value) ?? '');
}

export function toPointer(path: readonly PropertyKey[]): string {
  return path.map((key) => `/${String(key).replaceAll('~', '~0').replaceAll('/', '~1')}`).join('');
}

export function fromPointer(pointer: string): string[] {
  return pointer
    .split('/')
    .slice(1)
    .map((key) => (key.includes('~') ? key.replaceAll('~1', '/').replaceAll('~0', '~') : key));
}

export function valueAt(root: unknown, path: readonly (string | number)[]): unknown {
  return path.reduce(own, root);
}

/** Adds a value to the list that a map holds under this key. */
export function pushTo<Key, Value>(map: Map<Key, Value[]>, key: Key, value: Value): void {
  const list = map.get(key);
  if (list) list.push(value);
  else map.set(key, [value]);
}
