import type { ErrorObject } from 'ajv';
import { lazy } from '../system/async.js';
import { invalidInput, messageOf } from '../system/errors.js';
import { isObject } from '../system/json.js';
import { DEFAULT_LIMITS, type Limits } from '../system/limits.js';
import { cleanText } from '../system/text.js';
import { dialectOf, inspectSchema } from './inspect.js';
import type { JsonSchema } from './walk.js';

/** Says what is wrong with a value, or nothing when it is valid. */
export type Validator = (value: unknown) => string | undefined;

const DIALECTS = {
  '2020-12': lazy(async () => (await import('ajv/dist/2020.js')).default.Ajv2020),
  'draft-07': lazy(async () => (await import('ajv')).default.Ajv),
};

// Patterns written for other languages often use escapes that JavaScript takes only without the `u` flag.
const tolerantRegExp = Object.assign(
  (pattern: string, flags: string): RegExp => {
    try {
      return new RegExp(pattern, flags);
    } catch {
      return new RegExp(pattern);
    }
  },
  { code: 'new RegExp' },
);

function describe({ instancePath, message, params }: ErrorObject): string {
  const detail = params.allowedValues ?? params.additionalProperty ?? params.allowedValue;
  return `${instancePath || 'the value'} ${message}${detail === undefined ? '' : `: ${JSON.stringify(detail)}`}`;
}

/** Throws `invalid_input` for a schema that cannot be used. `format` is a note, as 2020-12 has it. */
export async function compileValidator(
  schema: JsonSchema,
  limits: Limits = DEFAULT_LIMITS,
): Promise<Validator> {
  const [fault] = inspectSchema(schema, limits);
  if (fault) throw invalidInput(`The schema cannot be used. ${fault.message}`);
  const Ajv = await DIALECTS[dialectOf(schema) ?? '2020-12']();
  // One instance per schema, so that no server's `$id` is visible to another's.
  const ajv = new Ajv({
    strict: false,
    meta: false,
    validateSchema: false,
    validateFormats: false,
    ownProperties: true,
    logger: false,
    code: { regExp: tolerantRegExp },
  });
  try {
    // Ajv would turn `$async` into a validator whose promise always looks like a pass.
    const validate = ajv.compile(isObject(schema) ? { ...schema, $async: undefined } : schema);
    return (value) =>
      validate(value)
        ? undefined
        : cleanText((validate.errors ?? []).map(describe).join('; '), 400);
  } catch (error) {
    throw invalidInput(`The schema cannot be used: ${cleanText(messageOf(error), 200)}.`);
  }
}
