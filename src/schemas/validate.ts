import type { ErrorObject, FuncKeywordDefinition, ValidateFunction } from 'ajv';
import { lazy } from '../system/async.js';
import { isMultipleOf } from '../system/decimal.js';
import { invalidInput, messageOf } from '../system/errors.js';
import { holdsExactNumber, rounded, stringifyExact } from '../system/exact-json.js';
import { fromPointer, isObject, sameJson, valueAt } from '../system/json.js';
import { DEFAULT_LIMITS, type Limits } from '../system/limits.js';
import { cleanText } from '../system/text.js';
import { dialectOf, inspectSchema } from './inspect.js';
import { withPlainBounds } from './numbers.js';
import { toPattern } from './pattern.js';
import { UNFINISHED, withTimeLimit } from './time-limit.js';
import { type JsonSchema, listOf } from './walk.js';

/**
 * Says what is wrong with a value, or nothing when it is valid. A check that cannot finish in time
 * finds nothing wrong, unless it is `final`, which means that nobody checks after us. A final check
 * also refuses an `ExactNumber`, which a tool's own code would not take for a number.
 */
export type Validator = (
  value: unknown,
  options?: { final?: boolean },
) => Promise<string | undefined>;

// A server chooses the text of its schema, so the messages that quote it are cut to these lengths.
const MAX_FAULTS_LENGTH = 400;
const MAX_CAUSE_LENGTH = 200;
const MOST_FAULTS = 40;

const DIALECTS = {
  '2020-12': lazy(async () => (await import('ajv/dist/2020.js')).default.Ajv2020),
  'draft-07': lazy(async () => (await import('ajv')).default.Ajv),
};

const PATTERN_ENGINE = Object.assign(toPattern, { code: 'toPattern' });

const DECIMAL_MULTIPLE_OF: FuncKeywordDefinition = {
  keyword: 'multipleOf',
  type: 'number',
  schemaType: 'number',
  errors: false,
  error: { message: ({ schema }) => `must be multiple of ${schema}` },
  validate: (step: number, value: number) => isMultipleOf(value, step),
};

/** Ajv is given the value with its numbers rounded. These look at the exact one, which is `this`. */
const EXACT_CHOICES = ['enum', 'const'].map(
  (keyword): FuncKeywordDefinition => ({
    keyword,
    errors: false,
    error: { message: ({ schema }) => `must be equal to ${keyword} ${stringifyExact(schema)}` },
    validate(this: { value: unknown }, allowed: unknown, data: unknown, _parent, place) {
      // The name of a property has no path of its own.
      const path = fromPointer(place?.instancePath ?? '');
      const value = typeof data === 'string' ? data : valueAt(this.value, path);
      return (keyword === 'enum' ? listOf(allowed) : [allowed]).some((each) =>
        sameJson(each, value),
      );
    },
  }),
);
/** Rounding can make a valid number fail these, so the server is left to check them. */
const NEED_ALL_DIGITS = ['uniqueItems', 'exclusiveMinimum', 'exclusiveMaximum', 'multipleOf'];

/** Without these, a check costs at most the schema's size times the value's. */
const CAN_BE_SLOW = /"(pattern|patternProperties|uniqueItems|\$\w*[rR]ef)":/;
const SHORT_CHARS = 4000;

function isShort(value: unknown): boolean {
  try {
    return JSON.stringify(value).length <= SHORT_CHARS;
  } catch {
    return false;
  }
}

function describe({ instancePath, message, params }: ErrorObject): string {
  const detail = params.allowedValues ?? params.additionalProperty ?? params.allowedValue;
  const fault = `${instancePath || 'the value'} ${message}`;
  return detail === undefined ? fault : `${fault}: ${JSON.stringify(detail)}`;
}

function faultsOf(validate: ValidateFunction, value: unknown): string | undefined {
  if (validate.call({ value }, rounded(value))) return undefined;
  const faults = (validate.errors ?? []).slice(0, MOST_FAULTS).map(describe);
  return cleanText(faults.join('; '), MAX_FAULTS_LENGTH);
}

let isWarm = false;

/** The first compilation also loads Ajv's own code, which on a busy machine can use up the time. */
async function compileInTime<T>(compile: () => T): Promise<T | typeof UNFINISHED> {
  const mayRetry = !isWarm;
  const compiled = await withTimeLimit(compile);
  isWarm = true;
  return compiled === UNFINISHED && mayRetry ? withTimeLimit(compile) : compiled;
}

/**
 * Throws `invalid_input` for a schema that cannot be used. `format` is not checked, which is the
 * default in JSON Schema 2020-12. A `trusted` schema is the operator's own, and may take any time
 * to compile.
 */
export async function compileValidator(
  schema: JsonSchema,
  limits: Limits = DEFAULT_LIMITS,
  { trusted = false } = {},
): Promise<Validator> {
  const [fault] = inspectSchema(schema, limits);
  if (fault) throw invalidInput(`The schema cannot be used. ${fault.message}`);
  const Ajv = await DIALECTS[dialectOf(schema) ?? '2020-12']();
  const plain = withPlainBounds(schema);

  function compile(unchecked: readonly string[]): ValidateFunction {
    // One instance per schema, so that no server's `$id` is visible to another's.
    const ajv = new Ajv({
      strict: false,
      meta: false,
      validateSchema: false,
      validateFormats: false,
      ownProperties: true,
      logger: false,
      passContext: true,
      // Inlining and optimising cost more in compiling than they save in a few checks.
      inlineRefs: false,
      code: { regExp: PATTERN_ENGINE, optimize: false },
    });
    ajv.removeKeyword('multipleOf').addKeyword(DECIMAL_MULTIPLE_OF);
    for (const keyword of unchecked) ajv.removeKeyword(keyword);
    for (const choice of holdsExactNumber(plain) ? EXACT_CHOICES : []) {
      ajv.removeKeyword(choice.keyword as string).addKeyword(choice);
    }
    // Ajv would turn `$async` into a validator whose promise always looks like a pass.
    return ajv.compile(isObject(plain) ? { ...plain, $async: undefined } : plain);
  }

  async function compiled(unchecked: readonly string[]): Promise<ValidateFunction> {
    const work = (): ValidateFunction => compile(unchecked);
    const compiling = trusted ? Promise.resolve().then(work) : compileInTime(work);
    const validate = await compiling.catch((error) => {
      const cause = cleanText(messageOf(error), MAX_CAUSE_LENGTH);
      throw invalidInput(`The schema cannot be used: ${cause}.`);
    });
    if (validate !== UNFINISHED) return validate;
    throw invalidInput('The schema cannot be used: it takes too long to compile.');
  }

  const ordinary = await compiled([]);
  const forLongNumbers = lazy(() => compiled(NEED_ALL_DIGITS).catch(() => ordinary));
  const isSimple = isShort(schema) && !CAN_BE_SLOW.test(JSON.stringify(schema));
  return async (value, { final = false } = {}) => {
    const hasLongNumber = holdsExactNumber(value);
    if (hasLongNumber && final) return 'a number is too long to be passed on exactly';
    const validate = hasLongNumber ? await forLongNumbers() : ordinary;
    // The time limit starts a thread, which costs more than such a check can.
    if (isSimple && isShort(value)) return faultsOf(validate, value);
    const faults = await withTimeLimit(() => faultsOf(validate, value));
    if (faults !== UNFINISHED) return faults;
    return final ? 'the value takes too long to check against the schema' : undefined;
  };
}
