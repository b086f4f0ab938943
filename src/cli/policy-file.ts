import { dirname } from 'node:path';
import { parseValue } from '../config/edit/document.js';
import type { Policy } from '../context/policy.js';
import { anchoredAt } from '../policy/operator/active.js';
import { parsePolicy } from '../policy/operator/schema.js';
import { readText } from '../system/encoding.js';
import { PatchbayError } from '../system/errors.js';
import { DEFAULT_LIMITS } from '../system/limits.js';
import { explained } from './wording.js';

/** Throws `policy_denied` for a file that cannot be used, so that the command does nothing. */
export async function readPolicyFile(file: string): Promise<Policy> {
  let value: unknown;
  try {
    value = await parseValue(await readText(file), file, DEFAULT_LIMITS);
  } catch (cause) {
    const message = `The policy could not be read, so it denies all. ${explained(cause)}`;
    throw new PatchbayError('policy_denied', message, { cause });
  }
  if (value === undefined) {
    const hint = 'For a policy that allows all, write {}.';
    throw new PatchbayError('policy_denied', `${file} is empty, so it denies all.`, { hint });
  }
  return anchoredAt(dirname(file), parsePolicy(value, `The policy in ${file}`));
}
