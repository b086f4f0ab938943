import jsonPatch from 'fast-json-patch';
import type { ResultCode } from '../system/codes.js';
import { PatchbayError } from '../system/errors.js';
import {
  deeperThan,
  fromPointer,
  isMap,
  isObject,
  type JsonObject,
  jsonBytes,
  mapValues,
  membersOf,
  own,
  sameJson,
  valueAt,
} from '../system/json.js';
import { DEFAULT_LIMITS, type Limits, overLimit } from '../system/limits.js';
import { quote } from '../system/text.js';

export type PatchOperation =
  | { op: 'add' | 'replace' | 'test'; path: string; value: unknown }
  | { op: 'move' | 'copy'; path: string; from: string }
  | { op: 'remove'; path: string };

const OPS = ['add', 'remove', 'replace', 'move', 'copy', 'test'];
const NO_POINTER = /^[^/]|~(?![01])/;
const INDEX = /^(0|[1-9]\d*)$/;

/**
 * How many times the size limit a patch may copy in all. The message in `#put` says "a quarter".
 */
const COPY_ALLOWANCE = 4;

export function refuse(code: ResultCode, path: string, message: string): PatchbayError {
  return new PatchbayError(code, message, { path });
}

function countValues(value: unknown): number {
  if (typeof value !== 'object' || value === null) return 1;
  let count = 1;
  for (const member of membersOf(value)) count += countValues(member);
  return count;
}

/** `structuredClone`, which is several times slower on plain JSON. */
function copyOf(value: unknown): unknown {
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map(copyOf);
  const isPlain = Object.getPrototypeOf(value) === Object.prototype;
  return isPlain ? mapValues(value as JsonObject, copyOf) : structuredClone(value);
}

/** Checks the form of one operation. */
function toOperation(value: unknown): PatchOperation {
  if (!isObject(value)) {
    throw refuse('invalid_operation', '', 'An operation must be an object with "op" and "path".');
  }
  const path = typeof value.path === 'string' ? value.path : '';
  if (!OPS.includes(value.op as string)) {
    const given =
      typeof value.op === 'string' ? `${quote(value.op)} is not an op` : '"op" is missing';
    throw refuse('unknown_op', path, `${given}. Use one of ${OPS.join(', ')}.`);
  }
  const hasSource = value.op === 'move' || value.op === 'copy';
  for (const member of hasSource ? ['path', 'from'] : ['path']) {
    const pointer = value[member];
    if (typeof pointer !== 'string' || NO_POINTER.test(pointer)) {
      const message = `"${member}" must be a JSON Pointer, such as /mcpServers/0/url.`;
      throw refuse('invalid_pointer', path, message);
    }
    if (fromPointer(pointer).includes('__proto__')) {
      throw refuse('forbidden_key', path, '__proto__ is not allowed.');
    }
  }
  if (['add', 'replace', 'test'].includes(value.op as string) && value.value === undefined) {
    throw refuse('invalid_operation', path, `"${value.op}" needs a "value".`);
  }
  return value as PatchOperation;
}

/**
 * The value at a pointer. With `toAdd`, the last key need not exist yet. Every pointer is checked
 * here first, because fast-json-patch would also accept inherited names and indexes such as `01`.
 */
function follow(document: unknown, pointer: string, toAdd = false): unknown {
  const keys = fromPointer(pointer);
  return keys.reduce((parent, key, i) => {
    const isNew = toAdd && i === keys.length - 1;
    const where = (): string => pointer.split('/', i + 1).join('/') || 'the root';
    if (Array.isArray(parent)) {
      if (isNew && key === '-') return undefined;
      const lastIndex = isNew ? parent.length : parent.length - 1;
      if (INDEX.test(key) && Number(key) <= lastIndex) return parent[Number(key)];
      const hint = isNew ? ' Use "-" to append.' : '';
      const list = `${where()}, which has ${parent.length} items`;
      throw refuse('path_not_found', pointer, `${quote(key)} is not an index of ${list}.${hint}`);
    }
    if (isMap(parent) && (isNew || Object.hasOwn(parent, key))) return own(parent, key);
    const hint = isMap(parent) ? ' Use "add" to create it.' : '';
    throw refuse('path_not_found', pointer, `There is no ${quote(key)} in ${where()}.${hint}`);
  }, document);
}

/**
 * A copy of a document that takes operations one at a time, and checks the size limits after each.
 */
export class Patching {
  document: unknown;
  readonly #limits: Limits;
  #bytes: number;
  #copiedBytes = 0;
  #copiedValues = 0;

  constructor(document: unknown, limits: Limits) {
    this.#bytes = jsonBytes(document);
    this.document = copyOf(document);
    this.#limits = limits;
  }

  apply(operation: PatchOperation): void {
    const { path } = operation;
    if (operation.op === 'test') {
      if (!sameJson(follow(this.document, path), operation.value)) {
        throw refuse('test_failed', path, 'The value differs from the one tested for.');
      }
    } else if ('value' in operation && (operation.op === 'add' || operation.op === 'replace')) {
      this.#put(operation.op, path, operation.value);
    } else if (operation.op === 'move' || operation.op === 'copy') {
      const value = follow(this.document, operation.from);
      if (operation.op === 'move' && path.startsWith(`${operation.from}/`)) {
        throw refuse('invalid_operation', path, 'A value cannot be moved into itself.');
      }
      // A short operation may stand for a large value, and small members cost the most per byte.
      this.#copiedValues += countValues(value);
      if (this.#copiedValues > this.#limits.copiedValues) {
        const what = 'The number of values copied or moved';
        throw refuse('too_large', path, overLimit(what, 'copiedValues', this.#limits).message);
      }
      if (operation.op === 'move') this.#remove(operation.from);
      this.#put('add', path, value, operation.op === 'move');
    } else {
      this.#remove(path);
    }
  }

  #remove(path: string): void {
    this.#bytes -= jsonBytes(follow(this.document, path));
    this.document = jsonPatch.applyOperation(this.document, { op: 'remove', path }).newDocument;
  }

  #put(op: 'add' | 'replace', path: string, value: unknown, isMoved = false): void {
    const keys = fromPointer(path);
    const present = follow(this.document, path, op === 'add');
    const tooLarge = (what: string, limit: keyof Limits): PatchbayError =>
      refuse('too_large', path, overLimit(what, limit, this.#limits).message);
    if (deeperThan(value, this.#limits.configDepth - keys.length)) {
      throw tooLarge('The nesting', 'configDepth');
    }

    // Adding to a list moves the item that is there. Anywhere else, the present value is replaced.
    const inserts =
      op === 'add' && keys.length > 0 && Array.isArray(valueAt(this.document, keys.slice(0, -1)));
    const bytes = jsonBytes(value);
    const growth = bytes - (inserts ? 0 : jsonBytes(present));
    this.#bytes += growth;
    this.#copiedBytes += bytes;
    if (growth > 0 && this.#bytes > this.#limits.configBytes) {
      throw tooLarge('The document', 'configBytes');
    }
    // A patch that copies and removes a large value a thousand times never makes the document too
    // large, but would take minutes.
    if (this.#copiedBytes > COPY_ALLOWANCE * this.#limits.configBytes) {
      throw tooLarge('A quarter of the data copied', 'configBytes');
    }
    const isShared = typeof value === 'object' && !isMoved;
    const operation = { op, path, value: isShared ? copyOf(value) : value };
    // No second validation, change in place, and no ban on keys such as `constructor/prototype`,
    // which are plain data here: `follow` reaches only own properties.
    const applied = jsonPatch.applyOperation(this.document, operation, false, true, false);
    this.document = applied.newDocument;
  }
}

export function assertFewEnough(operations: unknown[], limits: Limits): void {
  if (operations.length <= limits.patchOperations) return;
  throw overLimit('The number of operations', 'patchOperations', limits);
}

/** Checks an operation's form and runs `step` for it. An error says which one failed. */
export function atOperation(
  operation: unknown,
  index: number,
  step: (operation: PatchOperation) => void,
): void {
  try {
    step(toOperation(operation));
  } catch (error) {
    if (!(error instanceof PatchbayError)) throw error;
    const path = error.details.path ?? String(own(operation, 'path'));
    throw new PatchbayError(error.code, `Operation ${index + 1}: ${error.message}`, {
      ...error.details,
      path,
    });
  }
}

export function eachOperation(
  operations: unknown,
  limits: Limits,
  step: (operation: PatchOperation) => void,
): void {
  if (!Array.isArray(operations)) {
    throw refuse('invalid_operation', '', 'A patch must be an array of operations.');
  }
  assertFewEnough(operations, limits);
  operations.forEach((operation, index) => {
    atOperation(operation, index, step);
  });
}

/**
 * Applies an RFC 6902 patch and returns the new document. Neither argument is changed. Throws a
 * `PatchbayError` when an operation fails or the document outgrows the limits.
 *
 * @example
 * applyPatch({ tags: ['a'] }, [{ op: 'add', path: '/tags/-', value: 'b' }]);
 * // { tags: ['a', 'b'] }
 */
export function applyPatch<T = unknown>(
  document: unknown,
  operations: readonly PatchOperation[],
  options?: { limits?: Partial<Limits> },
): T {
  const limits = { ...DEFAULT_LIMITS, ...options?.limits };
  const patching = new Patching(document, limits);
  eachOperation(operations, limits, (operation) => patching.apply(operation));
  return patching.document as T;
}

/** The patch that turns `before` into `after`. */
export function diffPatch(before: object, after: object): PatchOperation[] {
  return jsonPatch.compare(before, after) as PatchOperation[];
}
