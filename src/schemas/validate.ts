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

// A server chooses the text of its schema, so the messages that quote it are cut to these lengths.
const MAX_FAULTS_LENGTH = 400;
const MAX_CAUSE_LENGTH = 200;

const DIALECTS = {
  '2020-12': lazy(async () => (await import('ajv/dist/2020.js')).default.Ajv2020),
  'draft-07': lazy(async () => (await import('ajv')).default.Ajv),
};

// Patterns written for other languages often use escapes that JavaScript takes only without the `u`
// flag.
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
  const fault = `${instancePath || 'the value'} ${message}`;
  return detail === undefined ? fault : `${fault}: ${JSON.stringify(detail)}`;
}

/**
 * Throws `invalid_input` for a schema that cannot be used. `format` is not checked, which is the
 * default in JSON Schema 2020-12.
 */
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
    return (value) => {
      if (validate(value)) return undefined;
      const faults = (validate.errors ?? []).map(describe);
      return cleanText(faults.join('; '), MAX_FAULTS_LENGTH);
    };
  } catch (error) {
    const cause = cleanText(messageOf(error), MAX_CAUSE_LENGTH);
    throw invalidInput(`The schema cannot be used: ${cause}.`);
  }
}
