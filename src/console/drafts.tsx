import type { JSX } from 'preact';
import { useRef } from 'preact/hooks';
import { earlierEntries } from '../config/renames.js';
import { useDraft } from './hooks.js';
import { Notice } from './parts.js';
import type { Entry } from './types.js';

/** An entry, among the servers that the person was looking at. */
export interface Seen {
  servers: Entry[];
  entry: Entry;
}

function successor({ servers, entry }: Seen, now: Entry[]): Entry | undefined {
  return [...earlierEntries(servers, now)].find(([, was]) => was === entry)?.[0];
}

/** The entry as it is now, also under another name. */
export function follow(seen: Seen, now: Entry[]): Entry {
  const entry = successor(seen, now);
  if (!entry) throw new Error(`"${seen.entry.name}" has been removed from this agent.`);
  return entry;
}

/** The unsaved edits of one server, which stay with it when someone renames it. */
export function useServerDraft<Edits>(
  key: string[],
  name: string,
  servers: Entry[] = [],
): {
  entry?: Entry;
  draft?: Seen & { edits: Edits };
  /** Whether the draft is from an earlier visit. */
  resumed: boolean;
  keep(edits: Edits | undefined): void;
} {
  const [drafts, setDrafts] = useDraft<(Seen & { edits: Edits })[]>(key, []);
  // The page's address may hold an old name.
  const seen = useRef<Seen | undefined>(drafts.find((each) => each.entry.name === name));
  const entry =
    servers.find((each) => each.name === name) ??
    (seen.current && successor(seen.current, servers));
  if (entry) seen.current = { servers, entry };
  const its = (each: Seen): boolean => Boolean(entry) && successor(each, servers) === entry;
  const draft = drafts.find(its);
  const earlier = useRef(drafts);
  function keep(edits: Edits | undefined): void {
    const others = drafts.filter((each) => each !== draft);
    if (!edits) earlier.current = [];
    setDrafts(edits && entry ? [...others, { servers, entry, edits }] : others);
  }
  return { entry, draft, resumed: earlier.current.some(its), keep };
}

export function DraftNotice({ lost, discard }: { lost?: string; discard(): void }): JSX.Element {
  return (
    <Notice tone="warn" title="This is a draft that you have not saved.">
      {lost && <span>{lost}</span>}
      <div class="actions">
        <button type="button" onClick={discard}>
          Discard
        </button>
      </div>
    </Notice>
  );
}

export const noServer = (name: string): Error => new Error(`This agent has no server "${name}".`);
