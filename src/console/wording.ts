import { REMOTE_KINDS } from '../config/credential-kinds.js';

/** The API speaks to programmers. These are its phrases that a person could meet in a form. */
const PHRASES: [RegExp, string][] = [
  [/Replace it with If-Match\./, 'Choose another name.'],
  [/ ?PUT with If-None-Match: \* creates one\./, ''],
  [/Too small: expected string to have >=1 characters?/g, 'It cannot be empty'],
  [/This request is a question\. Answer with .*/, 'Choose at least one, or decline.'],
  [
    /The config has changed since it was read\..* new hash\./,
    'Someone else changed this agent in the meantime. Nothing was saved. Reload, and try again.',
  ],
  // A name is part of the address, which a blank one leaves incomplete.
  [/There is no such route\.( See \/openapi\.json\.)?/, 'A name cannot be blank, or only dots.'],
  [/ Use the names that verify lists\./g, ''],
  [/\/?mcpServers[/.]\d+[/.]?/g, ''],
  [/Too big: expected number to be <=120000/g, 'The timeout can be at most 120 seconds'],
  [/Too big: expected string to have <=(\d+) characters/g, 'It can have at most $1 characters'],
  [/\bconnectionTimeoutMs\b/g, 'the timeout'],
  [/\btoolFilter\b/g, 'the allowed tools'],
  [/Hide them with the filter\./g, 'Switch them off under Tools.'],
  [/Add them to the approval, or hide them\./g, 'Require approval for them, or switch them off.'],
  [/with transport "\w+" at (\S+) - write those\./g, 'at $1, so add it with that URL.'],
  [/\b\w+McpOAuth2Api\b/g, 'OAuth'],
  ...REMOTE_KINDS.map(({ type, authentication, label }): [RegExp, string] => [
    new RegExp(`\\b(${type}|${authentication})\\b`, 'g'),
    label,
  ]),
];

export const inSeconds = (ms: number): string => `${ms / 1000} second${ms === 1000 ? '' : 's'}`;

export function inPlainWords(text: string): string {
  const timed = text.replace(/\b(\d+) ms\b/g, (_, ms) => inSeconds(Number(ms)));
  return PHRASES.reduce((result, [phrase, words]) => result.replace(phrase, words), timed);
}
