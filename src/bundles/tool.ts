import { existsSync } from 'node:fs';
import type { JsonSchema } from '../schemas/walk.js';
import type { ResultCode } from '../system/codes.js';
import type { Environment } from '../system/environment.js';
import { invalidInput } from '../system/errors.js';
import type { JsonObject } from '../system/json.js';
import type { Sandbox } from '../system/sandbox/grants.js';
import { DISTINCTIVE_LENGTH, looksSecret } from '../system/secret-shapes.js';
import type { Tasks } from './task-runner.js';

/** What a tool may use of the place where it runs. */
export interface Runtime {
  /** Whose share of the pool its calls use. Absent when the operator runs it directly. */
  scope?: string;
  /** The variables of an `environment` credential. */
  secrets: Environment;
  /** The names of those that are not masked. */
  notSecret?: readonly string[];
  /** The variables of this process that `${{ }}` expressions may read. */
  readable: Environment;
  /** The variables of this process that every tool gets, besides the minimal ones. */
  passed: Environment;
  /** The variables of this process that a shell-as-mcp spec may name in `fromRuntime`. */
  nameable: Environment;
  /** Where generated programs and installed dependencies are kept. */
  cacheDir: string;
  tasks: Tasks;
  sandbox?: Sandbox;
}

export interface ToolCall {
  /** Aborts when the client cancels the call. */
  signal: AbortSignal;
}

export interface ToolDefinition<Input = unknown> {
  name: string;
  description: string;
  /**
   * Any JSON Schema 2020-12. One that is not an object's is published wrapped, and `run` gets the
   * bare value.
   */
  inputSchema: JsonSchema;
  outputSchema?: JsonSchema;
  annotations?: { readOnlyHint?: boolean; destructiveHint?: boolean };
  /** Returns any JSON value. What it throws becomes an `isError` result. */
  run(input: Input, call: ToolCall): unknown;
}

export interface Finding {
  code: ResultCode;
  message: string;
}

/** A hosted tool, whether it came from a bundle's files or from code. */
export interface Tool extends Omit<ToolDefinition, 'run'> {
  run(input: unknown, call: ToolCall & Runtime): unknown;
  /** The values that must be masked in what it returns. */
  secrets?(runtime: Runtime): string[];
  /** The secrets that it needs and does not have. */
  missingSecrets?(runtime: Runtime): string[];
  /** What else is missing here for it to run. Starts nothing and installs nothing. */
  check?(runtime: Runtime): Finding[];
  /** Installs and compiles ahead of the first call. */
  prepare?(runtime: Runtime): Promise<unknown>;
  /** The file that defines it. */
  origin?: string;
  /** Whether a call starts a background task. */
  background?: boolean;
}

/** An MCP result that a tool has shaped itself. Any other return value is plain JSON. */
export class ShapedResult {
  readonly result: { text?: string; structuredContent?: JsonObject; isError?: boolean };

  constructor(result: ShapedResult['result']) {
    this.result = result;
  }
}

/** JSON that a script printed, kept as text because parsing would round its long integers. */
export class ExactJson {
  readonly text: string;
  constructor(text: string) {
    this.text = text;
  }
}

/** A fault in one file of a bundle. */
export interface Problem {
  file: string;
  line?: number;
  field?: string;
  message: string;
}

export interface Loaded {
  tools: Tool[];
  problems: Problem[];
  /** Every file and folder that the result depends on. */
  paths: string[];
  /** The files that were looked for in vain, and would change the result. */
  absent?: string[];
}

export function showProblem({ file, line, field, message }: Problem): string {
  const place = line ? `${file}:${line}` : file;
  return field ? `${place}: ${field}: ${message}` : `${place}: ${message}`;
}

/**
 * Defines a tool in code, to be hosted like the tools in a bundle's files. Arguments are checked
 * against `inputSchema` before `run` is called.
 *
 * @returns The same definition, to list in the `tools` of a bundle.
 * @throws A `PatchbayError` with the code `invalid_input`, if the name is not 1 to 128 letters,
 * digits, `_`, `.` or `-`, or if `description` or `run` is missing.
 *
 * @example
 * ```ts
 * const double = defineTool<{ n: number }>({
 *   name: 'double',
 *   description: 'Double a number.',
 *   inputSchema: { type: 'object', properties: { n: { type: 'number' } }, required: ['n'] },
 *   run: ({ n }) => n * 2,
 * });
 * const config = { mcpServers: [{ name: 'math', transport: 'bundle', bundle: 'math' }] };
 * const agent = await connectAgent(config, { bundles: [{ name: 'math', tools: [double] }] });
 * ```
 */
export function defineTool<Input = Record<string, unknown>>(
  definition: ToolDefinition<Input>,
): ToolDefinition<Input> {
  const { name, description, run } = definition;
  if (typeof name !== 'string' || !/^[\w.-]{1,128}$/.test(name)) {
    throw invalidInput("A tool's name must be 1 to 128 letters, digits, _, . or -.");
  }
  if (typeof description !== 'string' || typeof run !== 'function') {
    throw invalidInput(`The tool ${name} needs a description and a run function.`);
  }
  return definition;
}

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
