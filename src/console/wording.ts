import { CREDENTIAL_KINDS } from '../config/credential-kinds.js';

/** The API speaks to programmers. These are its phrases that a person could meet in a form. */
const PHRASES: [RegExp, string][] = [
  [/Replace it with If-Match\./, 'Choose another name.'],
  [/ ?PUT with If-None-Match: \* creates one\./, ''],
  [/Too small: expected string to have >=1 characters?/g, 'It cannot be empty'],
  [/This request is a question\. Answer with .*/, 'Choose at least one, or decline.'],
  ...CREDENTIAL_KINDS.filter(({ authentication }) => authentication).map(
    ({ type, label }): [RegExp, string] => [new RegExp(`\\b${type}\\b`, 'g'), label],
  ),
];

export function inPlainWords(text: string): string {
  return PHRASES.reduce((result, [phrase, words]) => result.replace(phrase, words), text);
}
