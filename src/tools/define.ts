import * as z from 'zod';
import { toFaults } from '../config/schema.js';
import type { App, Context } from '../context/context.js';
import { mapSubschemas } from '../schemas/walk.js';
import { withEitherSignal } from '../system/async.js';
import { assertExactNumbers } from '../system/decimal.js';
import { invalidInput } from '../system/errors.js';
import { isObject, type JsonObject, parseJsonOr } from '../system/json.js';
import { withinSize } from './size.js';

/** A tool as a model gets it. */
export interface BuilderTool<Result = unknown> {
  name: string;
  description: string;
  /** JSON Schema that OpenAI, Anthropic and Gemini all accept. `run` also takes richer forms. */
  inputSchema: JsonObject;
  annotations: { readOnlyHint: boolean; destructiveHint: boolean; openWorldHint: boolean };
  /** Never throws: a failure is a result that says what to do next. */
  run(input?: unknown, options?: { signal?: AbortSignal }): Promise<Result>;
}

interface Definition<Shape extends z.ZodRawShape, Result, Failed> {
  name: string;
  description: string;
  input: Shape;
  annotations?: Partial<BuilderTool['annotations']>;
  /** Sees the input before the schema does, which drops unknown fields. */
  mend?(input: JsonObject): JsonObject;
  run(input: z.output<z.ZodObject<Shape>>, context: Context): Promise<Result>;
  /** The tool's own shape of failure. */
  fail(context: Context, error: unknown): Failed;
}

function sized<Result>({ results }: App, result: Result): Result {
  return results === 'compact' ? withinSize(result as Result & object) : result;
}

/** Takes whatever `schema` takes, and is shown to the model as the simpler `published`. */
export function publishedAs<T extends z.ZodType>(schema: T, published: z.ZodType): T {
  return schema.meta({ published: toPublished(published) });
}

function toPublished(schema: z.ZodType): JsonObject {
  function tidy(node: unknown): unknown {
    if (!isObject(node)) return node;
    if (node.published) return node.published;
    const { $schema: _dialect, additionalProperties: _open, ...rest } = node;
    return mapSubschemas(rest, tidy);
  }
  return tidy(z.toJSONSchema(schema, { io: 'input', unrepresentable: 'any' })) as JsonObject;
}

/**
 * One schema gives a tool its types, its validation and what the model sees. The result binds it to
 * an agent.
 */
export function defineBuilderTool<Shape extends z.ZodRawShape, Result, Failed>(
  definition: Definition<Shape, Result, Failed>,
): (context: Context, closed?: AbortSignal) => BuilderTool<({ ok: true } & Result) | Failed> {
  const { name, description, run, fail } = definition;
  const schema = z.object(definition.input);
  const annotations = {
    readOnlyHint: false,
    destructiveHint: false,
    openWorldHint: false,
    ...definition.annotations,
  };
  let published: JsonObject | undefined;

  function parse(given: unknown): z.output<typeof schema> {
    const sent = typeof given === 'string' ? parseJsonOr(given.trim() || '{}') : (given ?? {});
    if (!isObject(sent)) throw invalidInput('The input must be a JSON object.');
    if (typeof given === 'string') assertExactNumbers(given);
    const input = definition.mend?.(sent) ?? sent;
    // In strict mode a model cannot leave a field out, so it sends null. Some send an empty string.
    const isAbsent = (key: string): boolean =>
      (input[key] === null || input[key] === '') &&
      Object.hasOwn(schema.shape, key) &&
      z.safeParse(schema.shape[key] as unknown as z.ZodType, undefined).success;
    const present = Object.entries(input).filter(([key]) => !isAbsent(key));
    const { data, error } = schema.safeParse(Object.fromEntries(present));
    if (error) {
      const messages = toFaults(error.issues).map(({ message }) => message);
      throw invalidInput(messages.join(' '), `Correct the input and call ${name} again.`);
    }
    return data;
  }

  return (context, closed) => ({
    name,
    description,
    annotations,
    get inputSchema() {
      published ??= toPublished(schema);
      return published;
    },
    async run(input, options) {
      try {
        const signals = [context.signal, closed, options?.signal];
        const result = await withEitherSignal(signals, (signal) =>
          run(parse(input), { ...context, signal }),
        );
        return sized(context, { ok: true as const, ...result });
      } catch (error) {
        return sized(context, fail(context, error));
      }
    },
  });
}
