import { useEffect, useRef, useState } from 'preact/hooks';

export interface Loaded<T> {
  value?: T;
  error?: Error;
  loading: boolean;
  reload(): void;
}

/** Loads when `key` changes. A reply that has been overtaken by a later one is dropped. */
export function useLoad<T>(load: () => Promise<T>, key: unknown = ''): Loaded<T> {
  const [state, setState] = useState<Omit<Loaded<T>, 'reload'>>({ loading: true });
  const latest = useRef(0);
  function reload(): void {
    const turn = ++latest.current;
    setState(({ value }) => ({ value, loading: true }));
    load().then(
      (value) => turn === latest.current && setState({ value, loading: false }),
      (error) => turn === latest.current && setState({ error, loading: false }),
    );
  }
  useEffect(reload, [key]);
  return { ...state, reload };
}

/** For what a button or a form does: one at a time, with its error kept for display. */
export function useAction(): {
  busy: boolean;
  error?: Error;
  run(work: () => Promise<unknown>): (event?: Event) => void;
} {
  const [state, setState] = useState<{ busy: boolean; error?: Error }>({ busy: false });
  return {
    ...state,
    run: (work) => (event) => {
      event?.preventDefault();
      if (state.busy) return;
      setState({ busy: true });
      work().then(
        () => setState({ busy: false }),
        (error) => setState({ busy: false, error }),
      );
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
    return hash.split('/').slice(1).map(decodeURIComponent);
  } catch {
    return [];
  }
}
