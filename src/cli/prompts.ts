import { PatchbayError } from '../system/errors.js';
import { cut } from '../system/text.js';
import { safe } from './output.js';

export interface Choice {
  value: string;
  label?: string;
  hint?: string;
}

/** Only a command that comes to ask something loads the library. */
const load = () => import('@clack/prompts');
type Clack = Awaited<ReturnType<typeof load>>;

async function answered<T>(prompt: (clack: Clack) => Promise<T | symbol>): Promise<T> {
  const clack = await load();
  const answer = await prompt(clack);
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

export async function intro(title: string): Promise<void> {
  (await load()).intro(safe(title));
}

export async function log(level: 'info' | 'warn', message: string): Promise<void> {
  (await load()).log[level](safe(message));
}

const notEmpty = (value = ''): string | undefined => (value ? undefined : 'It cannot be empty.');

export function confirm(message: string, initialValue = true): Promise<boolean> {
  return answered<boolean>((clack) => clack.confirm({ message: safe(message), initialValue }));
}

export async function text(
  message: string,
  initialValue?: string,
  optional = false,
): Promise<string> {
  const validate = optional ? undefined : (value = '') => notEmpty(value.trim());
  const asked = { message: safe(message), initialValue, validate };
  return ((await answered<string>((clack) => clack.text(asked))) ?? '').trim();
}

export async function hidden(message: string, optional = false): Promise<string> {
  const asked = { message: safe(message), validate: optional ? undefined : notEmpty };
  return (await answered<string>((clack) => clack.password(asked))) ?? '';
}

export function choose(message: string, choices: Choice[], initialValue?: string): Promise<string> {
  const asked = { message: safe(message), options: choices.map(toOption), initialValue };
  return answered<string>((clack) => clack.select({ ...asked, maxItems: 12 }));
}

export function tick(message: string, choices: Choice[], ticked: string[] = []): Promise<string[]> {
  const asked = { message: safe(message), options: choices.map(toOption), initialValues: ticked };
  return answered<string[]>((clack) =>
    clack.multiselect({ ...asked, required: false, maxItems: 15 }),
  );
}

/** Shows a spinner while `work` runs, and then what `outcome` says of its result. */
export async function spin<T>(
  message: string,
  work: () => Promise<T>,
  outcome: (result: T) => string,
): Promise<T> {
  const spinner = (await load()).spinner();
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
