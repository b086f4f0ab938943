import { positionOf } from '../config/edit/text.js';
import {
  assertFewEnough,
  atOperation,
  Patching,
  type PatchOperation,
  refuse,
} from '../config/json-patch.js';
import { type AgentConfig, parseEntry } from '../config/schema.js';
import { indexOfServer, invalidEntry, nameOf, serversOf } from '../config/servers.js';
import type { ConfigStore } from '../config/store.js';
import { assertCanHold } from '../config/stored.js';
import type { Caller } from '../context/context.js';
import { assertExactNumbers } from '../system/decimal.js';
import { invalidInput, messageOf, PatchbayError, type Warning } from '../system/errors.js';
import { holdsExactNumber, parseExact, rounded } from '../system/exact-json.js';
import {
  canonicalJson,
  deeperThan,
  fromPointer,
  isMap,
  jsonBytes,
  membersOf,
  own,
  sameJson,
  valueAt,
} from '../system/json.js';
import type { Limits } from '../system/limits.js';
import { overLimit } from '../system/limits.js';
import { holdsMask, maskSecrets } from '../system/mask.js';
import { MASK } from '../system/redact.js';
import { count } from '../system/text.js';

const SERVERS = '/mcpServers';
const BY_NAME = /^\/mcpServers\/name=([^/]*)(.*)$/s;
/** A member of `mcpServers` that is neither an index nor `-`, as if it were an object. */
const BY_KEY = /^\/mcpServers\/(?!-$|\d+$)[^/]+$/;
/** A patch wraps each value in an array and an operation. */
const PATCH_NESTING = 2;

function parsePatchText(text: string): unknown {
  try {
    // The text itself is parsed first, so that an error has its true position.
    JSON.parse(text);
    return parseExact(text);
  } catch (error) {
    // The engine's message may quote the text, so only its position is used.
    const offset = /position (\d+)/.exec(messageOf(error))?.[1];
    const { line, column } = positionOf(text, Number(offset ?? text.length));
    const where = offset === undefined ? '' : ` at line ${line}, column ${column}`;
    throw new PatchbayError('invalid_json', `The operations are not valid JSON${where}.`, {
      hint: 'Send a JSON array of operations.',
    });
  }
}

/** The operations of a patch that came as an array or as the JSON text of one. */
export function parseOperations(input: unknown, limits: Limits): unknown[] {
  const tooLarge = (): Error => overLimit('The size of the patch', 'patchBytes', limits);
  let operations = input;
  if (typeof input === 'string') {
    if (Buffer.byteLength(input) > limits.patchBytes) throw tooLarge();
    operations = parsePatchText(input);
  }
  if (!Array.isArray(operations)) {
    throw invalidInput(
      'The operations must be an array.',
      'For example: [{"op": "add", "path": "/mcpServers/-", "value": {...}}].',
    );
  }
  assertFewEnough(operations, limits);
  if (deeperThan(operations, limits.configDepth + PATCH_NESTING)) {
    throw overLimit('The nesting of the patch', 'configDepth', limits);
  }
  if (operations !== input) return operations;
  // A caller in this process can pass what JSON cannot hold, such as `undefined`.
  const text = JSON.stringify(operations);
  if (Buffer.byteLength(text) > limits.patchBytes) throw tooLarge();
  // Whoever parsed these has rounded their long numbers.
  assertExactNumbers(text);
  return JSON.parse(text);
}

function unescapeName(segment: string): string {
  return fromPointer(`/${segment}`)[0] ?? '';
}

/** Turns `/mcpServers/name=NAME` at the start of a pointer into that server's index. */
export function resolveName(pointer: string, config: AgentConfig): string {
  const [, name, rest] = BY_NAME.exec(pointer) ?? [];
  if (name === undefined) return pointer;
  const index = indexOfServer(config, unescapeName(name));
  return `${SERVERS}/${index}${rest}`;
}

/**
 * The plain RFC 6902 operations that one operation stands for. Beyond the RFC, a server can be
 * addressed by name, adding the first server creates `mcpServers`, and adding an empty `mcpServers`
 * keeps the existing one.
 */
function expand(
  operation: PatchOperation,
  config: AgentConfig,
  warnings: Warning[],
): PatchOperation[] {
  let { op, path } = operation;
  const [, name, rest] = BY_NAME.exec(path) ?? [];
  if (op === 'add' && name !== undefined && !rest) {
    // As with an object's member, adding by name sets it whether or not it is there.
    const wanted = unescapeName(name);
    if (serversOf(config).some((entry) => nameOf(entry) === wanted)) op = 'replace';
    else path = `${SERVERS}/-`;
  }
  const from =
    op === 'move' || op === 'copy'
      ? { from: resolveName(String(own(operation, 'from')), config) }
      : {};
  const resolved = { ...operation, op, path: resolveName(path, config), ...from } as PatchOperation;
  if (BY_KEY.test(resolved.path)) {
    throw refuse(
      'path_not_found',
      path,
      `mcpServers is an array. Append at ${SERVERS}/-, ` +
        `or address a server as ${SERVERS}/name=NAME.`,
    );
  }
  const present = serversOf(config).length;
  if (
    resolved.op === 'add' &&
    path === SERVERS &&
    Array.isArray(config.mcpServers) &&
    sameJson(resolved.value, [])
  ) {
    const message =
      `mcpServers exists, so "add" kept it and its ${count(present, 'server')}. ` +
      'To clear it, use "replace".';
    warnings.push({ code: 'kept_array', path, message });
    return [];
  }
  if (op === 'add' && path === SERVERS && present > 0) {
    warnings.push({
      code: 'replaced_array',
      path,
      message: `"add" replaced all ${count(present, 'server')}. To append, add at /mcpServers/-.`,
    });
  }
  const creates = op === 'add' && config.mcpServers == null && /^\/mcpServers\/[-0]$/.test(path);
  return creates ? [{ op: 'add', path: SERVERS, value: [] }, resolved] : [resolved];
}

function holdsProtoKey(value: unknown): boolean {
  return (
    typeof value === 'object' &&
    value !== null &&
    (Object.hasOwn(value, '__proto__') || membersOf(value).some(holdsProtoKey))
  );
}

/** Keeps a model within the writable paths, and from writing a mask or getting at a secret. */
function checkModelOperation(
  operation: PatchOperation,
  masked: unknown,
  writablePaths: readonly string[],
): void {
  const { op, path } = operation;
  const from = op === 'move' || op === 'copy' ? operation.from : undefined;
  const isWritable = (pointer: string): boolean =>
    writablePaths.some((each) => pointer === each || pointer.startsWith(`${each}/`));
  for (const pointer of op === 'test' ? [] : [path, from ?? path]) {
    if (isWritable(pointer)) continue;
    const rule = pointer === path ? 'You may only change' : 'You may only copy or move from';
    throw refuse(
      'path_not_writable',
      pointer,
      `${rule} what is below ${writablePaths.join(' or ')}.`,
    );
  }
  if (op !== 'copy' && op !== 'move' && holdsMask(own(operation, 'value'))) {
    throw refuse(
      'masked_value',
      path,
      `${MASK} stands for a secret and cannot be written or tested. ` +
        'Patch only the fields that change.',
    );
  }
  const isEntry = (pointer: string): boolean => /^\/mcpServers\/[^/]+$/.test(pointer);
  const reorders = op === 'move' && isEntry(path) && isEntry(from ?? '');
  const source = op === 'test' ? path : from;
  if (source !== undefined && !reorders && holdsMask(valueAt(masked, fromPointer(source)))) {
    throw refuse(
      'masked_value',
      source,
      'That value holds a secret, and cannot be copied, moved or tested.',
    );
  }
}

/**
 * Whether everything that was masked in `shadow` is still masked, as it would not be after renaming
 * its flag.
 */
function staysMasked(shadow: unknown, masked: unknown): boolean {
  if (typeof shadow === 'string') {
    return !shadow.includes(MASK) || sameJson(maskSecrets(shadow), masked) || masked === MASK;
  }
  return (
    typeof shadow !== 'object' ||
    shadow === null ||
    Object.entries(shadow).every(([key, member]) => staysMasked(member, own(masked, key)))
  );
}

/** What `patch_config`'s operations make of a config. It pauses wherever others could run. */
export function* patchInSteps(
  context: Caller & { config?: ConfigStore },
  before: AgentConfig,
  operations: unknown[],
  warnings: Warning[],
): Generator<void, AgentConfig> {
  const { limits, trust, writablePaths } = context;
  const real = new Patching(before, limits);
  yield;
  // A model's operations run on the masked config first, so that no outcome can depend on a secret.
  const masked = trust.model ? maskSecrets(before) : before;
  const shadow = sameJson(masked, before) ? undefined : new Patching(masked, limits);

  function apply(given: PatchOperation): void {
    if (holdsProtoKey(own(given, 'value'))) {
      throw refuse('forbidden_key', given.path, '__proto__ is not allowed.');
    }
    if (context.config) assertCanHold(context.config, own(given, 'value'));
    for (const operation of expand(given, real.document as AgentConfig, warnings)) {
      if (trust.model) checkModelOperation(operation, (shadow ?? real).document, writablePaths);
      shadow?.apply(operation);
      real.apply(operation);
      if (!isMap(real.document)) {
        throw refuse('invalid_value', '', 'A config must be an object.');
      }
    }
  }
  for (const [index, operation] of operations.entries()) {
    yield;
    atOperation(operation, index, apply);
  }
  yield;
  if (shadow && !staysMasked(shadow.document, maskSecrets(real.document))) {
    throw refuse(
      'masked_value',
      SERVERS,
      'The patch would take a secret out of what marks it as one. Remove the secret too.',
    );
  }
  return real.document as AgentConfig;
}

/** The same in one go. */
export function applyOperations(...given: Parameters<typeof patchInSteps>): AgentConfig {
  const steps = patchInSteps(...given);
  let step = steps.next();
  while (!step.done) step = steps.next();
  return step.value;
}

/**
 * The spaces that indenting would add. A small, deep value can take a hundred times its size in a
 * file or a diff.
 */
function indentation(value: unknown, depth = 0): number {
  if (typeof value !== 'object' || value === null) return 2 * depth;
  let spaces = 4 * depth;
  for (const member of membersOf(value)) spaces += indentation(member, depth + 1);
  return spaces;
}

/** The entry's schema would take an `ExactNumber` for an object, as in `"env": 1e400`. */
function assertNumbersInPlace(before: AgentConfig, after: AgentConfig): void {
  const suspects = serversOf(after).filter(holdsExactNumber);
  if (suspects.length === 0) return;
  const known = new Set(serversOf(before).map(canonicalJson));
  for (const entry of suspects.filter((each) => !known.has(canonicalJson(each)))) {
    const { faults } = parseEntry(rounded(entry));
    if (faults.length > parseEntry(entry).faults.length) throw invalidEntry(faults);
  }
}

/** Comes before the rules, so that none of them has to walk a config of any size. */
export function assertWithinLimits(before: AgentConfig, after: AgentConfig, limits: Limits): void {
  if (deeperThan(after, limits.configDepth)) {
    throw overLimit('The nesting of the config', 'configDepth', limits);
  }
  if (jsonBytes(after) > limits.configBytes) {
    throw overLimit('The size of the config', 'configBytes', limits);
  }
  const spaces = indentation(after);
  if (spaces > limits.configBytes && spaces - indentation(before) > limits.configBytes) {
    throw overLimit('The size of the config, once indented,', 'configBytes', limits);
  }
  if (serversOf(after).length > Math.max(limits.servers, serversOf(before).length)) {
    throw overLimit('The number of servers', 'servers', limits);
  }
  assertNumbersInPlace(before, after);
}
