import { rounded, stringifyExact, unwrapNumbers, wrapNumbers } from '../system/exact-json.js';
import { isObject, own, parseJsonOr, sameJson } from '../system/json.js';
import { cut } from '../system/text.js';
import { examine, USUAL_MEDIA } from './media.js';
import { isFailure } from './toolset.js';

// A tool's result as a model gets it.

export interface MediaOptions {
  /**
   * The MIME types that the model takes in a tool's result. It is told of any other that it was
   * left out. Default: PNG, JPEG, WebP, GIF and PDF, as far as the API takes them.
   */
  mediaTypes?: readonly string[];
}

export interface Media {
  mimeType: string;
  /** In base64. */
  data: string;
}

export type Part = string | Media;

// An API refuses the whole request over one file that is too large, or over too many, and so every
// later request of that conversation.
const MOST_BASE64_CHARS = 5 * 1024 * 1024;
const MOST_BASE64_CHARS_IN_ALL = 3 * MOST_BASE64_CHARS;
const MOST_FILES = 20;

export const isImage = ({ mimeType }: Media): boolean => mimeType.startsWith('image/');

/** Some APIs take no file without a name. */
export const fileNameOf = ({ mimeType }: Media): string => `result.${mimeType.split('/')[1]}`;

function mediaOf(block: unknown): Media | undefined {
  const holder = own(block, 'resource') ?? block;
  const data = own(holder, 'data') ?? own(holder, 'blob');
  if (typeof data !== 'string') return undefined;
  const [type = ''] = String(own(holder, 'mimeType') ?? 'application/octet-stream').split(';');
  return { mimeType: type.trim().toLowerCase(), data };
}

function holds(texts: string[], value: unknown): boolean {
  const json = stringifyExact(value);
  const parsed = texts.map((text) => parseJsonOr(wrapNumbers(text), text));
  return (
    texts.some((text) => text === value) ||
    parsed.some((each) => sameJson(each, value) || sameJson(rounded(each), value)) ||
    // Some servers give each item of a list a block of its own.
    sameJson(parsed, value) ||
    (isObject(value) && texts.some((text) => text.includes(json)))
  );
}

/** A result's structured content as JSON, unless its text holds that already. */
export function dataBeyondText(result: unknown, indent?: number): string | undefined {
  const data = own(result, 'structuredContent');
  const content = own(result, 'content') as unknown[];
  if (content.length === 0) return stringifyExact(data ?? null, indent);
  if (data === undefined || data === null) return undefined;

  const texts = content.map((block) => own(block, 'text')).filter((t) => typeof t === 'string');
  // Structured content once had to be an object, so servers wrap other values in one field.
  const fields = isObject(data) ? Object.values(data) : [];
  const forms = fields.length === 1 ? [data, fields[0]] : [data];
  if (forms.some((form) => holds(texts, form) || sameJson(form, content))) return undefined;

  const bytes = new Set<unknown>(content.flatMap((block) => mediaOf(block)?.data || []));
  return unwrapNumbers(
    JSON.stringify(data, (_, value) => (bytes.has(value) ? '[the file]' : value), indent),
  );
}

/** Gives what says why a file of this result must be left out. It counts those that may stay. */
function fileRules(result: unknown, mediaTypes: readonly string[]) {
  let files = 0;
  let chars = 0;
  return ({ mimeType, data }: Media, fault?: string): string | undefined => {
    if (!mediaTypes.includes(mimeType)) return 'This type cannot be shown to you.';
    if (data.length > MOST_BASE64_CHARS) return 'It is too large.';
    if (fault) return fault;
    // Anthropic takes only text in an error, and a framework does not say whose model it has.
    if (isFailure(result)) return 'An error can hold only text.';
    if (files === MOST_FILES || chars + data.length > MOST_BASE64_CHARS_IN_ALL) {
      return 'The result has too many files.';
    }
    files++;
    chars += data.length;
    return undefined;
  };
}

function toPart(block: unknown, whyNot: ReturnType<typeof fileRules>): Part {
  const audience = own(own(block, 'annotations'), 'audience');
  if (Array.isArray(audience) && audience.length > 0 && !audience.includes('assistant')) {
    return '[Left out: a part that is meant only for the user.]';
  }
  const text = own(block, 'text');
  if (typeof text === 'string') return text;
  const given = mediaOf(block);
  if (!given) return JSON.stringify(block);
  const bytes = Buffer.from(given.data, 'base64');
  if (given.mimeType.startsWith('text/')) return bytes.toString();
  const { mimeType, fault } = examine(bytes, given.mimeType);
  // Encoded anew, since APIs take no line breaks in base64, and need its padding.
  const media = { mimeType, data: bytes.toString('base64') };
  const why = whyNot(media, fault);
  if (!why) return media;

  const uri = own(own(block, 'resource'), 'uri');
  const what = [uri, mimeType, `${bytes.length} bytes`].filter(Boolean);
  return `[Left out: ${what.join(', ')}. ${why}]`;
}

function joinTexts(parts: Part[]): Part[] {
  const joined: Part[] = [];
  for (const part of parts) {
    const isMore = typeof part === 'string' && typeof joined.at(-1) === 'string';
    joined.push(isMore ? `${joined.pop()}\n${part}` : part);
  }
  return joined;
}

function cutTexts(parts: Part[], most: number): Part[] {
  const total = parts.reduce((sum, part) => sum + (typeof part === 'string' ? part.length : 0), 0);
  if (total <= most) return parts;
  let left = most;
  const kept = parts.flatMap((part): Part[] => {
    if (typeof part !== 'string') return [part];
    const room = left;
    left -= part.length;
    return room > 0 ? [cut(part, room)] : [];
  });
  const note = `[Cut at ${most} of ${total} characters. Ask for less to see the rest.]`;
  return joinTexts([...kept, note]);
}

/**
 * A server's text as it is, its data, and the files that the model takes. Any other result, such as
 * a builder's, is JSON. Text comes as one part unless a file divides it.
 */
export function resultParts(
  result: unknown,
  { maxResultChars = Infinity }: { maxResultChars?: number },
  mediaTypes: readonly string[] = USUAL_MEDIA,
): Part[] {
  const content = own(result, 'content');
  if (!Array.isArray(content)) return [JSON.stringify(result)];
  const data = dataBeyondText(result);
  const whyNot = fileRules(result, mediaTypes);
  const blocks = content.map((block) => toPart(block, whyNot));
  const parts = joinTexts(data === undefined ? blocks : [...blocks, data]);
  if (isFailure(result) && content.length > 0) {
    parts.unshift(typeof parts[0] === 'string' ? `Error: ${parts.shift()}` : 'Error:');
  }
  const shown = cutTexts(parts, maxResultChars).flatMap((part): Part[] => {
    if (typeof part !== 'string') return [part];
    // APIs refuse a blank block of text, and half of a surrogate pair.
    return /[^\s\p{Cc}]/u.test(part) ? [part.replace(/\p{Cs}/gu, '\ufffd')] : [];
  });
  return shown.length > 0 ? shown : ['[The result is empty.]'];
}

export function textOf(parts: Part[]): string {
  return parts.filter((part) => typeof part === 'string').join('\n');
}

/** Plain text where there is only text, and otherwise the API's own blocks. */
export function textOrBlocks<Block>(
  parts: Part[],
  fromMedia: (media: Media) => Block,
): string | (Block | { type: 'text'; text: string })[] {
  if (parts.every((part) => typeof part === 'string')) return textOf(parts);
  return parts.map((part) =>
    typeof part === 'string' ? { type: 'text', text: part } : fromMedia(part),
  );
}
