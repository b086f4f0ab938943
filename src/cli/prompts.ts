import * as clack from '@clack/prompts';
import { PatchbayError } from '../system/errors.js';
import { cut } from '../system/text.js';
import { safe } from './output.js';

export interface Choice {
  value: string;
  label?: string;
  hint?: string;
}

async function answered<T>(prompt: Promise<T | symbol>): Promise<T> {
  const answer = await prompt;
  if (clack.isCancel(answer)) {
    throw new PatchbayError('cancelled', 'Cancelled. The config was not changed.');
  }
  return answer as T;
}

const DEFAULT_COLUMNS = 80;
const MIN_HINT_COLUMNS = 30;
/** What the prompt draws around an option's label and hint. */
const FRAME_COLUMNS = 12;

function toOption({ value, label = value, hint }: Choice): Choice {
  const columns = process.stdout.columns || DEFAULT_COLUMNS;
  const room = Math.max(MIN_HINT_COLUMNS, columns - label.length - FRAME_COLUMNS);
  return { value, label: safe(label), hint: hint && cut(safe(hint), room) };
}

export const { intro, outro, log } = clack;

export function confirm(message: string, initialValue = true): Promise<boolean> {
  return answered<boolean>(clack.confirm({ message: safe(message), initialValue }));
}

export function text(message: string, initialValue?: string, optional = false): Promise<string> {
  const validate = (value = ''): string | undefined =>
    optional || value.trim() ? undefined : 'It cannot be empty.';
  return answered<string>(clack.text({ message: safe(message), initialValue, validate })).then(
    (value = '') => value.trim(),
  );
}

export function hidden(message: string, optional = false): Promise<string> {
  const validate = (value = ''): string | undefined =>
    optional || value ? undefined : 'It cannot be empty.';
  return answered<string>(clack.password({ message: safe(message), validate })).then(
    (value = '') => value,
  );
}

export function choose(
  message: string,
  choices: readonly Choice[],
  initialValue?: string,
): Promise<string> {
  return answered<string>(
    clack.select({
      message: safe(message),
      options: choices.map(toOption),
      initialValue,
      maxItems: 12,
    }),
  );
}

export function tick(
  message: string,
  choices: readonly Choice[],
  initialValues: string[] = [],
): Promise<string[]> {
  const options = choices.map(toOption);
  return answered<string[]>(
    clack.multiselect({
      message: safe(message),
      options,
      initialValues,
      required: false,
      maxItems: 15,
    }),
  );
}

/** Shows a spinner while `work` runs, and then what `outcome` says of its result. */
export async function spin<T>(
  message: string,
  work: () => Promise<T>,
  outcome: (result: T) => string,
): Promise<T> {
  const spinner = clack.spinner();
  spinner.start(safe(message));
  try {
    const result = await work();
    spinner.stop(safe(outcome(result)));
    return result;
  } catch (error) {
    spinner.clear();
    throw error;
  }
}
