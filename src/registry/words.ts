import { distance } from 'fastest-levenshtein';
import { stemmer } from 'stemmer';

// The rest of a query is ignored, which bounds the work that one search can cause.
export const MAX_QUERY_LENGTH = 200;
export const MAX_QUERY_WORDS = 12;

const set = (text: string): Set<string> => new Set(text.trim().split(/\s+/));

/** Words that say nothing about which server is meant. */
export const FILLER = set(`
  a about all also am an and any are as at be by can could did do does for from has have her his
  how i if in into is it its let lets me my of on or our out over please should so some
  something that the their them there these they this those to up us via was we what when where
  which while who why will with would you your s mcp mcps server servers tool tools integration
  connector connect plugin official want need using use like able`);

/** Words that many requests and many descriptions share. They count for little beside others. */
export const VAGUE = set(`
  access add agent app application check create data edit fetch find get give help keep latest
  list look make manage new online open platform pull put query read remote run search see send
  service set show start take tell track turn update view work write api account client now
  right just really currently quickly automatically things stuff someone anyone
  today tomorrow yesterday tonight last next recent recently past week weekend month year morning
  every each many much more most best good been being were had got going back again
  near one two few other another own same than then very too only still without`);

/** Product names that are also ordinary words. In a longer query they may not mean the product. */
export const ORDINARY = set(`
  box clarify clay clerk close consensus craft dice digits embrace everything fellow fetch grain
  guru hex jam kernel make mem memory mercury monday outreach port railway ramp ref render
  replicate sanity square time vantage x you`);

/**
 * Lower-case words without accents. `camelCase` is kept whole, since brands are written that way.
 */
export function wordsOf(text: string): string[] {
  const plain = text
    .normalize('NFKD')
    .replace(/\p{M}|['’]/gu, '')
    .toLowerCase();
  // Chinese and Japanese have no spaces, so each character is a word.
  return plain.match(/[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]|[\p{L}\p{N}]+#?/gu) ?? [];
}

/** The words that carry meaning. */
export function keyWords(text: string): string[] {
  return wordsOf(text).filter((word) => !FILLER.has(word));
}

/** Keeps a long-running process from remembering every word that was ever searched for. */
const MAX_CACHED_STEMS = 50_000;
/** The "is" of "organise" and "organisation". The stemmer knows only the spelling with "iz". */
const BRITISH_IS = /(?<=..)is(?=ation|e[ds]?$|ing$)/;
const stems = new Map<string, string>();

export function stem(word: string): string {
  let known = stems.get(word);
  if (known === undefined) {
    if (stems.size > MAX_CACHED_STEMS) stems.clear();
    known = stemmer(word.replace(BRITISH_IS, 'iz'));
    stems.set(word, known);
  }
  return known;
}

/** How likely each kind of difference is to be a typo, rather than another word. */
export const TYPO = {
  /** One letter added, dropped or changed, or two neighbours swapped. */
  oneEdit: 0.8,
  /** People seldom get the first letter wrong. */
  firstLetter: 0.7,
  twoEdits: 0.68,
  threeEdits: 0.65,
  /** Only the start of the word was typed. */
  prefix: 0.62,
};

// A bigger difference needs a longer word, since every short word is close to some other word.
export const MIN_TYPO_LENGTH = 4;
const MIN_LENGTH_FOR_FIRST_LETTER = 6;
const TWO_EDITS_NEED = { typedLength: 7, longerLength: 8, sameStart: 2 };
const THREE_EDITS_NEED = { typedLength: 9, sameStart: 6 };
const MAX_EDITS = 3;

/** Whether two words differ only in the order of two neighbouring letters. */
function isSwap(a: string, b: string): boolean {
  const at = [...a].findIndex((letter, i) => letter !== b[i]);
  return (
    a.length === b.length &&
    a[at] === b[at + 1] &&
    a[at + 1] === b[at] &&
    a.slice(at + 2) === b.slice(at + 2)
  );
}

function startAlike(a: string, b: string, letters: number): boolean {
  return a.slice(0, letters) === b.slice(0, letters);
}

function allowsTwoEdits(typed: string, word: string): boolean {
  return (
    typed.length >= TWO_EDITS_NEED.typedLength &&
    Math.max(typed.length, word.length) >= TWO_EDITS_NEED.longerLength &&
    startAlike(typed, word, TWO_EDITS_NEED.sameStart)
  );
}

function allowsThreeEdits(typed: string, word: string): boolean {
  return (
    typed.length >= THREE_EDITS_NEED.typedLength &&
    startAlike(typed, word, THREE_EDITS_NEED.sameStart)
  );
}

/** How likely `typed` is a typo for `word`, from 0 to 1. Numbers are never corrected. */
export function typoQuality(typed: string, word: string): number {
  if (typed.length < MIN_TYPO_LENGTH || word.length < MIN_TYPO_LENGTH) return 0;
  if (/^\d+$/.test(typed)) return 0;
  if (Math.abs(typed.length - word.length) <= MAX_EDITS) {
    const edits = distance(typed, word);
    if (edits === 1) {
      if (typed[0] === word[0]) return TYPO.oneEdit;
      return typed.length >= MIN_LENGTH_FOR_FIRST_LETTER ? TYPO.firstLetter : 0;
    }
    if (edits === 2 && isSwap(typed, word)) return TYPO.oneEdit;
    if (edits === 2 && allowsTwoEdits(typed, word)) return TYPO.twoEdits;
    if (edits === 3 && allowsThreeEdits(typed, word)) return TYPO.threeEdits;
  }
  return word.startsWith(typed) ? TYPO.prefix : 0;
}

// Words that people use for one another when they say what they want done. One group a line.
const GROUPS = `
email mail inbox
message chat dm
sms text texting
phone call dial telephone
meeting standup conference
schedule book calendar appointment
task todo chore
remind reminder todo
ticket issue bug defect
error exception crash
outage incident downtime
alert page notify alarm
monitor observability watch
deploy publish ship host release launch
website site webpage homepage
web internet
database db sql
repository repo codebase
documentation docs manual reference
library package framework sdk
file document folder
store storage save upload
note memo jot
wiki knowledge handbook
pay payment charge checkout
bill invoice billing
money finance bank
accounting bookkeeping ledger books
expense spend receipt cost
stock share equity ticker
price quote rate
crypto cryptocurrency bitcoin blockchain
customer client
lead prospect
deal opportunity
support helpdesk
hire recruit candidate applicant
job career vacancy
image picture photo graphic
generate create
video movie clip
slide presentation deck
diagram flowchart chart sketch draw
design mockup prototype wireframe
sign signature esign
contract agreement
translate translation localize
transcribe transcript transcription
scrape crawl extract harvest
paper study publication literature
academic scientific scholarly
flight plane airline fly
hotel accommodation lodging stay
travel trip vacation holiday
map direction route navigate
shop store ecommerce
survey poll questionnaire
newsletter campaign mailing
blog article post
ad advertising marketing
analytics analyze analysis metrics statistics stats
dashboard report
vulnerability security insecure
login authentication signin auth
automate automation workflow
shorten short shortener
link url
math calculate compute equation
course training lesson learn
team colleague coworker
user visitor
company business organization
test testing qa
build ci pipeline
summary summarize recap
buy purchase
slow latency performance
employee staff
cheap affordable`;

const related = new Map<string, string[]>();
for (const group of GROUPS.trim().split('\n')) {
  const stems = group.split(' ').map(stem);
  for (const each of stems) {
    const others = stems.filter((other) => other !== each);
    related.set(each, [...(related.get(each) ?? []), ...others]);
  }
}

/** The stems of words that may stand for this stem. */
export function synonymsOf(wordStem: string): readonly string[] {
  return related.get(wordStem) ?? [];
}
