import { useEffect, useRef, useState } from 'preact/hooks';

export interface Loaded<T> {
  value?: T;
  error?: Error;
  loading: boolean;
  reload(): void;
}

/**
 * Loads when `key` changes. A reply that has been overtaken by a later one is dropped, and `signal`
 * says so. A failure keeps the last value, since forms with typed text may hang on it.
 */
export function useLoad<T>(
  load: (signal: AbortSignal) => Promise<T>,
  key: unknown = '',
): Loaded<T> {
  const [state, setState] = useState<Omit<Loaded<T>, 'reload'>>({ loading: true });
  const latest = useRef<AbortController>(undefined);
  function reload(): void {
    latest.current?.abort();
    latest.current = new AbortController();
    const { signal } = latest.current;
    setState(({ value }) => ({ value, loading: true }));
    load(signal).then(
      (value) => signal.aborted || setState({ value, loading: false }),
      (error) => signal.aborted || setState(({ value }) => ({ value, error, loading: false })),
    );
  }
  useEffect(() => {
    reload();
    return () => latest.current?.abort();
  }, [key]);
  useEffect(() => {
    const retry = (): void => state.error && reload();
    addEventListener('signed-in', retry);
    return () => removeEventListener('signed-in', retry);
  });
  return { ...state, reload };
}

const drafts = new Map<string, unknown>();

/** State that is still there when the person comes back to a page. `undefined` discards it. */
export function useDraft<T>(key: string[], initial: T): [T, (draft: T | undefined) => void] {
  const id = JSON.stringify(key);
  const [draft, setDraft] = useState(drafts.get(id) as T | undefined);
  function keep(next: T | undefined): void {
    drafts.set(id, next);
    setDraft(next);
  }
  return [draft ?? initial, keep];
}

/** For what a button or a form does: one at a time, with its error kept for display. */
export function useAction(): {
  busy: boolean;
  error?: Error;
  run(work: () => Promise<unknown>): (event?: Event) => void;
} {
  const [state, setState] = useState<{ busy: boolean; error?: Error }>({ busy: false });
  // The state would show it only after the next render.
  const working = useRef(false);
  function end(error?: Error): void {
    working.current = false;
    setState({ busy: false, error });
  }
  return {
    ...state,
    run: (work) => (event) => {
      event?.preventDefault();
      if (working.current) return;
      working.current = true;
      setState({ busy: true });
      work().then(() => end(), end);
    },
  };
}

export function useInterval(work: () => void, ms: number): void {
  const latest = useRef(work);
  latest.current = work;
  useEffect(() => {
    const timer = setInterval(() => latest.current(), ms);
    return () => clearInterval(timer);
  }, [ms]);
}

export const link = (...parts: string[]): string => `#/${parts.map(encodeURIComponent).join('/')}`;

export function go(...parts: string[]): void {
  location.hash = link(...parts);
}

/** The parts of the address after `#/`. */
export function useRoute(): string[] {
  const [hash, setHash] = useState(location.hash);
  useEffect(() => {
    const update = (): void => setHash(location.hash);
    addEventListener('hashchange', update);
    return () => removeEventListener('hashchange', update);
  }, []);
  try {
    return hash.replace(/\?.*/, '').split('/').slice(1).map(decodeURIComponent);
  } catch {
    return [];
  }
}

type Query = Record<string, string>;
const queryOfPage = (): Query =>
  Object.fromEntries(new URLSearchParams(/\?.*/.exec(location.hash)?.[0]));

/** A page's filters. They are kept in its address, and so outlast a reload and Back. */
export function useQuery(): [Query, (next: Query) => void] {
  const [query, setQuery] = useState(queryOfPage);
  useEffect(() => {
    const update = (): void => setQuery(queryOfPage());
    addEventListener('hashchange', update);
    return () => removeEventListener('hashchange', update);
  }, []);
  function keep(next: Query): void {
    const text = String(new URLSearchParams(Object.entries(next).filter(([, value]) => value)));
    history.replaceState(
      null,
      '',
      (location.hash.replace(/\?.*/, '') || '#/') + (text && `?${text}`),
    );
    setQuery(queryOfPage());
  }
  return [query, keep];
}
