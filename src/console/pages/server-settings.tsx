import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { type ApiError, api, readServers } from '../api.js';
import { DraftNotice, follow, noServer, useServerDraft } from '../drafts.js';
import { go, link, useLoad } from '../hooks.js';
import { NewCredential } from '../new-credential.js';
import { Field, Heading, Notice, Problem } from '../parts.js';
import { OWN_LOGIN, operationsFor, withoutTools } from '../restrictions.js';
import { type Config, Review } from '../review.js';
import { listed } from '../summary.js';
import type { Credential, Entry, Operation, Restrictions } from '../types.js';
import { cleanUrl } from '../url.js';

const NEW = 'new';
const LABELS = { name: 'name', url: 'URL', seconds: 'timeout', credential: 'credential' };

type Form = Record<keyof typeof LABELS, string>;
/** Only the fields that the person has changed. */
type Typed = Partial<Form>;

function formOf({ name, url = '', connectionTimeoutMs: ms, credential = '' }: Entry): Form {
  return { name, url, seconds: ms ? String(ms / 1000) : '', credential };
}

function fieldsOf({ name, url, seconds, credential }: Typed, entry: Entry): Partial<Entry> {
  const signsInAsBefore = credential === OWN_LOGIN && entry.credential;
  return {
    ...(url !== undefined && { url: cleanUrl(url) }),
    ...(seconds !== undefined && {
      connectionTimeoutMs: seconds ? Math.round(Number(seconds) * 1000) : undefined,
    }),
    // Left out, `authentication` follows from the new credential's type.
    ...(credential !== undefined && {
      credential: credential || undefined,
      authentication: signsInAsBefore ? entry.authentication : undefined,
    }),
    // Last, since the other operations find the entry by its name.
    ...(name !== undefined && { name: name.trim() }),
  };
}

/** The names in these lists that the refusal says the server lacks. */
function lacking({ faults }: ApiError, { toolFilter, approval }: Restrictions): string[] {
  const names = faults.flatMap(({ code, path }) => {
    const [field, , index] = path.split('/').slice(-3);
    const list = field === 'approval' ? approval : toolFilter;
    return (
      (code === 'unknown_tool' && list && 'tools' in list && list.tools?.[Number(index)]) || []
    );
  });
  return [...new Set(names)];
}

async function allCredentials(cursor?: string): Promise<Credential[]> {
  const query = cursor ? `?cursor=${encodeURIComponent(cursor)}` : '';
  const page = await api<{ credentials: Credential[]; nextCursor?: string }>(
    'GET',
    `/credentials${query}`,
  );
  return [...page.credentials, ...(page.nextCursor ? await allCredentials(page.nextCursor) : [])];
}

export function ServerSettings({ agent, name }: { agent: string; name: string }): JSX.Element {
  const config = useLoad(() => readServers(agent));
  const stored = useLoad(() => allCredentials());
  const { entry, draft, resumed, keep } = useServerDraft<Typed>(
    ['settings', agent],
    name,
    config.value?.servers,
  );
  const [reviewing, setReviewing] = useState(false);
  const [adding, setAdding] = useState(false);
  const [dropped, setDropped] = useState<string[]>([]);
  function leave(): void {
    keep(undefined);
    go('agents', agent);
  }
  function review(event?: Event): void {
    event?.preventDefault();
    setDropped([]);
    setReviewing(true);
  }
  function back(): void {
    setReviewing(false);
    config.reload();
  }

  function content(read: Config, entry: Entry, credentials: Credential[]): JSX.Element {
    const saved = formOf(entry);
    const edited = Object.keys(draft?.edits ?? {}) as (keyof Form)[];
    // What someone else has changed since stands, until it is typed over.
    const overtaken = edited.filter(
      (field) => draft && formOf(draft.entry)[field] !== saved[field],
    );
    const typed: Typed = { ...draft?.edits };
    for (const field of overtaken) delete typed[field];
    const form = { ...saved, ...typed };
    const set = (field: keyof Form) => (text: string) => {
      const next = { ...typed, [field]: text };
      if (text === saved[field]) delete next[field];
      keep(Object.keys(next).length > 0 ? next : undefined);
    };
    const now = (servers: Entry[]): Entry => follow({ servers: read.servers, entry }, servers);

    function change(servers: Entry[]): Operation[] {
      const its = now(servers);
      if (!form.name.trim()) throw new Error('Give the server a name.');
      return operationsFor(its, { ...withoutTools(its, dropped), ...fieldsOf(typed, its) });
    }
    function offer(refusal: ApiError, servers: Entry[]): JSX.Element | null {
      const names = lacking(refusal, withoutTools(now(servers), dropped));
      return names.length === 0 ? null : (
        <div class="actions">
          <button type="button" onClick={() => setDropped([...dropped, ...names])}>
            Drop {listed(names)}
          </button>
        </div>
      );
    }
    if (reviewing) {
      return (
        <Review
          key={dropped.length}
          {...{ agent, change, offer }}
          config={read}
          ownLogin={form.credential === OWN_LOGIN}
          done={leave}
          cancel={back}
        >
          {dropped.length > 0 && (
            <Notice tone="warn">
              This drops {listed(dropped)} from its lists. A tool that only has a new name there
              does not keep its block or approval.
            </Notice>
          )}
        </Review>
      );
    }

    const known = ['', OWN_LOGIN, ...credentials.map(({ id }) => id)];
    const deleted = !stored.loading && !known.includes(form.credential);
    function pick(id: string): void {
      setAdding(id === NEW);
      if (id !== NEW) set('credential')(id);
    }
    function added(id: string): void {
      pick(id);
      stored.reload();
      review();
    }
    const theirs = overtaken.map((field) => LABELS[field]).join(' and ');
    return (
      <>
        {(resumed || theirs) && (
          <DraftNotice
            lost={theirs && `Someone else has changed the ${theirs} since, and theirs is shown.`}
            discard={() => keep(undefined)}
          />
        )}
        <form class="card stack" onSubmit={review}>
          <Field label="Name" value={form.name} set={set('name')} />
          {entry.url !== undefined && <Field label="URL" value={form.url} set={set('url')} />}
          <label class="field">
            <span>Timeout in seconds</span>
            <input
              type="number"
              min="0.001"
              max="120"
              step="any"
              value={form.seconds}
              onInput={(event) => set('seconds')(event.currentTarget.value)}
            />
          </label>
          <label class="field">
            <span>Credential</span>
            <select
              value={adding || deleted ? NEW : form.credential}
              onChange={(event) => pick(event.currentTarget.value)}
            >
              <option value="">None</option>
              <option value={OWN_LOGIN}>Each user's own login</option>
              <option value={NEW}>A new one</option>
              {credentials.map((each) => (
                <option key={each.id} value={each.id}>
                  {each.name} ({each.id})
                </option>
              ))}
            </select>
          </label>
          <div class="actions">
            <button type="submit" class="primary">
              Review the change
            </button>
          </div>
        </form>
        {deleted && (
          <Notice tone="warn">Its credential has been deleted. Give it a new one.</Notice>
        )}
        {(adding || deleted) && (
          <NewCredential
            entry={{ ...entry, ...fieldsOf({ url: typed.url }, entry) }}
            stored={added}
          />
        )}
      </>
    );
  }
  return (
    <>
      <Heading title={`Settings of ${entry?.name ?? name}`} back={[agent, link('agents', agent)]} />
      <Problem
        error={
          config.error ?? stored.error ?? (config.value && !entry ? noServer(name) : undefined)
        }
      />
      {config.value && stored.value && entry && content(config.value, entry, stored.value)}
    </>
  );
}
