import type { SearchSource } from '../../context/listing.js';
import type { HttpOptions } from '../../system/fetch.js';
import { keyWords, MAX_QUERY_LENGTH, VAGUE } from '../words.js';
import { readPage, registryBase } from './api.js';

// The service has been seen to take 20 s, and a search should not.
const TIMEOUT_MS = 3000;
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
      const pageOptions = { ...options, signal, timeoutMs: TIMEOUT_MS };
      const requests = searchWordsOf(query).map((search) =>
        readPage(base, { search, version: 'latest' }, pageOptions),
      );
      const pages = await Promise.all(requests);
      const records = pages.flatMap((page) => page.records);
      return records.flatMap(({ listing, isLatest }) => (isLatest && listing ? [listing] : []));
    },
  };
}
