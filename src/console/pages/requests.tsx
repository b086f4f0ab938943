import type { JSX } from 'preact';
import { useRef, useState } from 'preact/hooks';
import { api } from '../api.js';
import type { Loaded } from '../hooks.js';
import { useAction, useLoad } from '../hooks.js';
import { Badge, Empty, Heading, Problem, When } from '../parts.js';
import { RequestCard } from '../request-card.js';
import type { PersonRequest } from '../types.js';

type OfUser = Pick<PersonRequest, 'id' | 'kind' | 'agent' | 'createdAt'> & { user: string };

export interface Waiting {
  requests: PersonRequest[];
  ofUsers?: OfUser[];
}

/** A request keeps its place once it is no longer waiting, and then says how it ended. */
function Place({
  id,
  waiting,
  changed,
}: {
  id: string;
  waiting?: PersonRequest;
  changed(): void;
}): JSX.Element {
  const last = useRef(waiting);
  last.current = waiting ?? last.current;
  const ended = useLoad(
    async () =>
      waiting ? undefined : api<PersonRequest>('GET', `/requests/${encodeURIComponent(id)}`),
    Boolean(waiting),
  );
  const request = waiting ?? ended.value ?? last.current;
  if (request)
    return (
      <RequestCard
        request={request}
        answered={changed}
        hasExpired={!waiting && Boolean(ended.error)}
      />
    );
  return (
    <Problem
      error={ended.error && new Error('This request has expired, or is for a user to answer.')}
    />
  );
}

/** Only the user may read and answer it. */
function UsersRequest({ id, user, kind, agent, createdAt }: OfUser): JSX.Element {
  const [url, setUrl] = useState<string>();
  const { run, error } = useAction();
  const makeLink = run(async () =>
    setUrl((await api<{ url: string }>('POST', `/requests/${id}/link`)).url),
  );
  return (
    <article class="card stack" aria-label={`Waits for ${user}`}>
      <div class="spread">
        <div class="meta">
          <Badge>{kind}</Badge>
          <span>
            {agent} waits for {user}
          </span>
          <When at={createdAt} />
        </div>
        {kind !== 'question' && kind !== 'elicitation' && (
          <button type="button" onClick={makeLink}>
            Make a link
          </button>
        )}
      </div>
      {url && (
        <p class="muted">Give this to {user} alone. Whoever has it can answer, for ten minutes.</p>
      )}
      {url && <code class="command">{url}</code>}
      <Problem error={error} />
    </article>
  );
}

/** `first` is the request that a link led to. */
export function Requests({
  waiting,
  first,
}: {
  waiting: Loaded<Waiting>;
  first?: string;
}): JSX.Element {
  const { requests = [], ofUsers = [] } = waiting.value ?? {};
  const shown = useRef(new Set(first ? [first] : [])).current;
  for (const { id } of requests) shown.add(id);
  const own = [...shown].filter((id) => !ofUsers.some((each) => each.id === id));
  return (
    <>
      <Heading title="Requests" />
      <Problem error={waiting.error} />
      {(waiting.value || waiting.error) &&
        own.map((id) => (
          <Place
            key={id}
            id={id}
            waiting={requests.find((each) => each.id === id)}
            changed={waiting.reload}
          />
        ))}
      {ofUsers.map((each) => (
        <UsersRequest key={each.id} {...each} />
      ))}
      {waiting.value && requests.length + ofUsers.length === 0 && (
        <Empty title="Nothing is waiting">
          When a model needs a credential, an answer or your consent, it asks here.
        </Empty>
      )}
    </>
  );
}
