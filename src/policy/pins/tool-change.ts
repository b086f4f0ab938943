import { diffArrays } from 'diff';
import type { Definition } from '../../mcp/definition.js';
import { agreedPart, isReadOnly, mayDestroy } from '../../mcp/definition.js';
import { isPart } from '../../mcp/part-names.js';
import { propertiesOf, requiredOf } from '../../schemas/walk.js';
import { compact, isObject, own, sameJson } from '../../system/json.js';
import { listNames, quote, showInvisible } from '../../system/text.js';

/** How a tool differs from its pin. */
export interface ToolChange {
  server: string;
  tool: string;
  /** `dropped`: a pin for what the agent can no longer see. */
  type: 'added' | 'changed' | 'dropped';
  /** What matters, in plain words, such as "no longer read-only". */
  facts: string[];
  /** Each text that differs, with invisible characters spelt out. */
  texts: TextChange[];
}

export interface TextChange {
  /** `description`, `title`, or a path such as `inputSchema/properties/to/description`. */
  field: string;
  old?: string;
  new?: string;
  /** Both in one, as `[-old words-]` and `{+new words+}`. */
  marked: string;
}

/** Past these, the whole text is marked, since finding the words takes quadratic time. */
const WORD_DIFF = { maxEditLength: 300 };
const LONGEST_DIFFED = 20_000;

/** A word, or else one character. An address or a path is one word, so that it is marked whole. */
const WORD = /\p{Ideographic}|[\p{L}\p{M}\p{N}_]+(?:[.:/@'-]{1,3}[\p{L}\p{M}\p{N}_]+)*|./gsu;

const BREAKS: Record<string, string> = {
  '\n': '\\n',
  '\r': '\\r',
  '\t': '\\t',
};

/** A text on one line, in which nothing can hide, or pass for the end of the text. */
export function spellOut(value: unknown): string {
  const text = typeof value === 'string' ? value : JSON.stringify(value);
  return showInvisible(text).replace(/[\n\r\t]/g, (mark) => BREAKS[mark] as string);
}

/** A server could otherwise close our mark and open another, so that added words look removed. */
export function escapeMarks(text: string): string {
  return text.replace(/\[(?=-)|-(?=\])|\{(?=\+)|\+(?=\})/g, '$&\\');
}

function markWords(was: string, is: string): string {
  const isShort = was.length + is.length <= LONGEST_DIFFED;
  const wordsOf = (text: string): string[] => text.match(WORD) ?? [];
  const parts = isShort ? diffArrays(wordsOf(was), wordsOf(is), WORD_DIFF) : undefined;
  if (!parts) return `${was && `[-${was}-]`}${is && `{+${is}+}`}`;
  const mark = ({ added, removed, value }: (typeof parts)[number]): string => {
    const text = value.join('');
    if (added) return `{+${text}+}`;
    return removed ? `[-${text}-]` : text;
  };
  return parts.map(mark).join('');
}

/** Goes down both values for as long as both are objects, and adds each place that differs. */
function addTexts(texts: TextChange[], field: string, was: unknown, is: unknown): void {
  if (sameJson(was, is)) return;
  if (isObject(was) && isObject(is)) {
    for (const key of new Set([...Object.keys(was), ...Object.keys(is)])) {
      addTexts(texts, field ? `${field}/${key}` : key, own(was, key), own(is, key));
    }
    return;
  }
  const [old, now] = [was, is].map((each) => (each === undefined ? undefined : spellOut(each)));
  const marked = markWords(escapeMarks(old ?? ''), escapeMarks(now ?? ''));
  texts.push(compact({ field: spellOut(field), old, new: now, marked }));
}

function parameterFacts(was: Definition, is: Definition): string[] {
  const namesOf = ({ inputSchema }: Definition): Set<string> =>
    new Set(Object.keys(propertiesOf(inputSchema)));
  const [before, after] = [namesOf(was), namesOf(is)];
  const required = new Set(requiredOf(was.inputSchema));
  const nowRequired = requiredOf(is.inputSchema).filter((name) => !required.has(name));
  const kinds = {
    'a new parameter': [...after].filter((name) => !before.has(name)),
    'a parameter is gone': [...before].filter((name) => !after.has(name)),
    'now required': nowRequired,
  };
  const found = Object.entries(kinds).filter(([, names]) => names.length > 0);
  if (found.length > 0) return found.map(([fact, names]) => `${fact}: ${listNames(names)}`);
  return sameJson(was.inputSchema, is.inputSchema) ? [] : ['its parameters changed'];
}

function factsOf(was: Definition, is: Definition): string[] {
  const facts: string[] = [];
  if (isReadOnly(was) && !isReadOnly(is)) facts.push('no longer read-only');
  if (!isReadOnly(was) && isReadOnly(is)) facts.push('now claims to be read-only');
  if (!mayDestroy(was) && mayDestroy(is)) facts.push('may now be destructive');
  if (facts.length === 0 && !sameJson(was.annotations, is.annotations)) {
    facts.push('its annotations changed');
  }
  if (was.description !== is.description) facts.push('its description changed');
  if (was.title !== is.title) facts.push('its title changed');
  facts.push(...parameterFacts(was, is));
  if (!sameJson(was.outputSchema, is.outputSchema)) facts.push('its output changed');
  return facts;
}

export function toolChange(
  server: string,
  was: Definition | undefined,
  is: Definition,
): ToolChange {
  const texts: TextChange[] = [];
  const blank = { name: is.name, ...(isPart(is.name) && { inputSchema: {} }) };
  addTexts(texts, '', was ? agreedPart(was) : blank, agreedPart(is));
  if (was) return { server, tool: is.name, type: 'changed', facts: factsOf(was, is), texts };
  const mark = isReadOnly(is) ? 'marked read-only' : 'not read-only';
  const facts = [isPart(is.name) ? 'new' : `a new tool, ${mark}`];
  return { server, tool: is.name, type: 'added', facts, texts };
}

export function droppedPin(server: string, tool: string): ToolChange {
  return { server, tool, type: 'dropped', facts: ['the agent no longer sees it'], texts: [] };
}

/** A change as text for a person. */
export function describeChange({ server, tool, facts, texts }: ToolChange): string {
  const heading = `${JSON.stringify(tool)} of ${quote(server)}: ${facts.join('; ')}`;
  return [heading, ...texts.map(({ field, marked }) => `  ${field}: ${marked}`)].join('\n');
}
