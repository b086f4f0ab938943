import type { HttpOptions } from '../../system/fetch.js';
import type { SearchSource } from '../source.js';
import { keyWords, VAGUE } from '../words.js';
import { readPage, registryBase } from './api.js';

// The service has been seen to take 20 s, and a search should not.
const TIMEOUT_MS = 3000;

/** Asks a registry on every search. It matches only parts of names, so the two most telling words are sent alone. */
export function liveRegistry(url: string, options: HttpOptions): SearchSource {
  const base = registryBase(url);
  return {
    id: `registry-live:${new URL(base).host}`,
    async search(query, signal) {
      const words = keyWords(query.slice(0, 200)).filter(
        (word) => word.length >= 3 && !VAGUE.has(word),
      );
      const searches = words
        .sort((a, b) => b.length - a.length)
        .slice(0, 2)
        // Most names start with `io.github.`, which would bury GitHub's own.
        .map((word) => (word === 'github' ? 'github/' : word));
      const pages = await Promise.all(
        searches.map((search) =>
          readPage(
            base,
            { search, version: 'latest' },
            { ...options, signal, timeoutMs: TIMEOUT_MS },
          ),
        ),
      );
      return pages
        .flatMap(({ records }) => records)
        .flatMap(({ listing, isLatest }) => (isLatest && listing ? [listing] : []));
    },
  };
}
