import { setTimeout as sleep } from 'node:timers/promises';
import type { SearchSource } from '../../context/listing.js';
import type { ErrorCode } from '../../system/codes.js';
import { invalidInput, PatchbayError } from '../../system/errors.js';
import {
  type HttpOptions,
  parseHttpUrl,
  retryAfterMs,
  showUrl,
  withHttp,
} from '../../system/fetch.js';
import { own, parseJsonOr } from '../../system/json.js';
import { keyWords, MAX_QUERY_LENGTH, VAGUE } from '../words.js';
import { parseRecord, type RegistryRecord } from './record.js';

export const OFFICIAL_REGISTRY = 'https://registry.modelcontextprotocol.io';

export interface Page {
  records: RegistryRecord[];
  /** How many items were not records. */
  dropped: number;
  nextCursor?: string;
  /** The registry's own clock, which `updated_since` is compared with. */
  date: number;
}

export interface PageOptions extends HttpOptions {
  timeoutMs: number;
  /** How long to wait before each further try. */
  retryDelaysMs?: readonly number[];
  onRetry?(error: PatchbayError, waitMs: number): void;
}

/** Failures that may go away by themselves, and so are worth another try. */
const TRANSIENT_CODES = ['rate_limited', 'server_error', 'timeout', 'unreachable'];
const LONGEST_WAIT_MS = 120_000;

/** A registry's base URL, also when the path of its list was given. */
export function registryBase(url: string): string {
  if (!parseHttpUrl(url)) throw invalidInput("The registry's URL is not an http(s) URL.");
  return showUrl(url)
    .replace(/(?<!\/)\/+$/, '')
    .replace(/\/v0(\.1)?(\/servers)?$/, '');
}

function badAnswer(url: URL, response: Response): PatchbayError {
  const { status } = response;
  let code: ErrorCode = status >= 500 ? 'server_error' : 'protocol';
  if (status === 429) code = 'rate_limited';
  const detail = response.ok ? ' without a list of servers' : '';
  return new PatchbayError(code, `${showUrl(url)} answered HTTP ${status}${detail}.`, {
    status,
    hint: code === 'protocol' ? 'Check that this is an MCP registry.' : 'Try again later.',
    retryAfterMs: retryAfterMs(response),
  });
}

function fetchPage(url: URL, options: PageOptions): Promise<Page> {
  return withHttp(url, options, async ({ fetch }) => {
    const response = await fetch(url, { headers: { accept: 'application/json' } });
    const body = parseJsonOr(await response.text());
    const servers = own(body, 'servers') === null ? [] : own(body, 'servers');
    if (!response.ok || !Array.isArray(servers)) throw badAnswer(url, response);

    const records = servers.flatMap((item) => parseRecord(item) ?? []);
    const cursor = own(own(body, 'metadata'), 'nextCursor');
    const date = Date.parse(response.headers.get('date') ?? '') || Date.now();
    return {
      records,
      dropped: servers.length - records.length,
      nextCursor: typeof cursor === 'string' && cursor ? cursor : undefined,
      date,
    };
  });
}

export async function readPage(
  base: string,
  query: Record<string, string | undefined>,
  options: PageOptions,
): Promise<Page> {
  const url = new URL(`${base}/v0.1/servers?limit=100`);
  for (const [name, value] of Object.entries(query)) {
    if (value !== undefined) url.searchParams.set(name, value);
  }
  for (const delayMs of options.retryDelaysMs ?? []) {
    try {
      return await fetchPage(url, options);
    } catch (error) {
      if (!(error instanceof PatchbayError) || !TRANSIENT_CODES.includes(error.code)) throw error;
      const waitMs = error.details.retryAfterMs ?? delayMs;
      if (waitMs > LONGEST_WAIT_MS) throw error;
      options.onRetry?.(error, waitMs);
      await sleep(waitMs, undefined, { signal: options.signal });
    }
  }
  return fetchPage(url, options);
}

// The service has been seen to take 20 s, and a search should not.
const LIVE_TIMEOUT_MS = 3000;
/** A shorter word is part of too many names. */
const MIN_WORD_LENGTH = 3;
/** Each word costs a request. */
const MAX_WORDS = 2;

/** The longest words of a query, as the likeliest to be part of a server's name. */
function searchWordsOf(query: string): string[] {
  const words = keyWords(query.slice(0, MAX_QUERY_LENGTH));
  const specific = words.filter((word) => word.length >= MIN_WORD_LENGTH && !VAGUE.has(word));
  const longest = specific.sort((a, b) => b.length - a.length).slice(0, MAX_WORDS);
  // Most names start with `io.github.`, which would bury GitHub's own.
  return longest.map((word) => (word === 'github' ? 'github/' : word));
}

/** Asks a registry on every search. It matches only parts of names, so words are sent singly. */
export function liveRegistry(url: string, options: HttpOptions): SearchSource {
  const base = registryBase(url);
  return {
    id: `registry-live:${new URL(base).host}`,
    async search(query, signal) {
      const pageOptions = { ...options, signal, timeoutMs: LIVE_TIMEOUT_MS };
      const requests = searchWordsOf(query).map((search) =>
        readPage(base, { search, version: 'latest' }, pageOptions),
      );
      const pages = await Promise.all(requests);
      const records = pages.flatMap((page) => page.records);
      return records.flatMap(({ listing, isLatest }) => (isLatest && listing ? [listing] : []));
    },
  };
}
