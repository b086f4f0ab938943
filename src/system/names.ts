import { quote } from './text.js';

const MOST_NAMES = 12;

/** `"a", "b" and 3 more`, for a message. */
export function listNames(names: readonly string[]): string {
  const shown = names.slice(0, MOST_NAMES).map(quote).join(', ');
  return names.length > MOST_NAMES ? `${shown} and ${names.length - MOST_NAMES} more` : shown;
}
