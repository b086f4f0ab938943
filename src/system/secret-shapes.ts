const SECRET_WORD =
  /secret|passw(or)?d|passphrase|token|apikey|authorization|cookie|signature|(^|_)(key|keys|pass|pwd|auth|sig|jwt|pat|dsn|bearer|credentials)(_|$)|connection_string/;
/** Every name that `SECRET_WORD` accepts holds one of these. */
export const SECRET_STEMS =
  'secret|pass|token|key|auth|cookie|sig|pwd|jwt|pat|dsn|bearer|credentials|connection';
// These say where a secret is or how many tokens there are, and are none themselves.
const HARMLESS_ENDING =
  /_(url|uri|endpoint|file|path|dir|directory|folder|ttl|timeout|type|name|id|env|var|limit)$|(max|num)_\w*tokens$/;
const LONGEST_NAME = 256;

/** A shorter value with an ordinary name is often a word, which must not be masked everywhere. */
export const DISTINCTIVE_LENGTH = 16;
const LONGEST_JUDGED_VALUE = 4096;
const KEY_CHARACTERS = /^[\w+.~-]+=*$/;
const BASE64 = /^[A-Za-z\d][A-Za-z\d+/]{31,}=*$/;
const UUID = /(^|[_-])[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i;
const VENDOR_PREFIX = /^(sk[-_]|gh[opsur]_|github_pat_|glpat-|xox[a-z]-|AKIA|AIza|eyJ).*[A-Z\d]/;
const FILE_EXTENSION = /\.[a-z]{1,5}$/;
const SYLLABLE = /[A-Z]?[a-z]+|[A-Z]+|\d+/g;
// Random text changes between capitals, small letters and digits far more often than names do.
const LONGEST_RANDOM_SYLLABLE = 3;
const LONGEST_SHORT_WORD = 8;
const LONGEST_WORD = 24;

const SWITCH = /^(true|false|null|none)$/i;
const ADDRESS = /^([a-z][a-z\d+.-]*:\/\/|[~.]{0,2}\/|[A-Za-z]:[\\/]|@[\w-]+\/)/;
const HOST_OR_MAILBOX = /^([\w.+-]+@)?([a-z\d-]+\.)+[a-z\d]+(:\d+)?$/;
const SETTING_NAME =
  /(^|_)(model|name|host|region|zone|dir|directory|path|file|folder|project|org|repo|repository|branch|bucket|database|db|table|index|collection|namespace|package|image|version|mode|level|format|locale|timezone|tz|agent|prompt|title|description|tools|toolsets|options)s?$/;

function wordsOf(name: string): string {
  return name
    .replace(/([a-z0-9])([A-Z])/g, '$1_$2')
    .replace(/[^A-Za-z0-9]+/g, '_')
    .toLowerCase();
}

/** Whether a name says that its value is a secret. One too long to judge is taken to. */
export function looksSecret(name: string): boolean {
  if (name.length > LONGEST_NAME) return true;
  const words = wordsOf(name);
  return SECRET_WORD.test(words) && !HARMLESS_ENDING.test(words);
}

/** A value such as "true" is no secret, and masking it would spoil every result. */
export const isSwitch = (value: string): boolean => SWITCH.test(value);

function isRandom(run: string): boolean {
  const isHex = /^[\da-f]+$/i.test(run) && /\d/.test(run) && /\D/.test(run);
  return isHex || run.length / (run.match(SYLLABLE)?.length ?? 0) <= LONGEST_RANDOM_SYLLABLE;
}

const runsOf = (text: string): string[] => text.match(/[A-Za-z\d]+/g) ?? [];

/** Whether a word has the shape of a generated key, whatever it is called. */
export function looksLikeKey(word: string): boolean {
  if (word.length < DISTINCTIVE_LENGTH) return false;
  const start = word.slice(0, LONGEST_JUDGED_VALUE);
  if (BASE64.test(start) && /[A-Z]/.test(start) && isRandom(start)) return true;
  if (!KEY_CHARACTERS.test(start) || FILE_EXTENSION.test(start)) return false;
  if (UUID.test(start) || VENDOR_PREFIX.test(start)) return true;
  return runsOf(start).some((run) => run.length >= DISTINCTIVE_LENGTH && isRandom(run));
}

function isWord(run: string): boolean {
  return run.length <= LONGEST_SHORT_WORD || (run.length <= LONGEST_WORD && !isRandom(run));
}

/**
 * Whether a variable is plainly an address or a setting. A passphrase is made of words too, so
 * words alone do not make it one: its shape or its name must say so.
 */
export function looksOrdinary(name: string, value: string): boolean {
  if (name.length > LONGEST_NAME || value.length > LONGEST_JUDGED_VALUE) return false;
  const words = wordsOf(name);
  // Whoever knows the address of a webhook can use it.
  if (words.includes('hook') || !runsOf(value).every(isWord)) return false;
  return ADDRESS.test(value) || HOST_OR_MAILBOX.test(value) || SETTING_NAME.test(words);
}
