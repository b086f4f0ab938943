import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { agentPath, api } from '../api.js';
import { link, useAction, useLoad } from '../hooks.js';
import { Badge, Diff, Empty, Heading, Problem, When } from '../parts.js';
import type { Revision } from '../types.js';

function RevisionCard({
  agent,
  revision,
  undone,
  changed,
}: {
  agent: string;
  revision: Revision;
  undone: boolean;
  changed(): void;
}): JSX.Element {
  const { id, at, actor, note, undoes, changes, diff } = revision;
  const { run, busy, error } = useAction();
  return (
    <article class="card stack">
      <div class="spread">
        <div>
          <h2>
            {changes.map(({ type, name, path }) => `${type} ${name ?? path.slice(1)}`).join(', ') ||
              'created'}
          </h2>
          <div class="meta">
            <When at={at} />
            <span>by {actor}</span>
            {note && <span>{note}</span>}
            {undoes && <Badge>an undo</Badge>}
            {undone && <Badge>undone</Badge>}
          </div>
        </div>
        {!undone && changes.length > 0 && (
          <button
            type="button"
            aria-busy={busy}
            onClick={run(() =>
              api('POST', `${agentPath(agent)}/undo`, { revision: id }).then(changed),
            )}
          >
            Undo
          </button>
        )}
      </div>
      <Problem error={error} />
      {diff && (
        <details>
          <summary>Diff</summary>
          <Diff text={diff} />
        </details>
      )}
    </article>
  );
}

export function History({ agent }: { agent: string }): JSX.Element {
  const [limit, setLimit] = useState(20);
  const { value, error, reload } = useLoad(
    () =>
      api<{ revisions: Revision[]; nextCursor?: string }>(
        'GET',
        `${agentPath(agent)}/revisions?limit=${limit}`,
      ),
    limit,
  );
  const undone = new Set(value?.revisions.flatMap(({ undoes }) => undoes?.split(' ') ?? []));
  return (
    <>
      <Heading title="History" back={[agent, link('agents', agent)]} />
      <Problem error={error} />
      {value?.revisions.length === 0 && (
        <Empty title="No changes yet">Every write to this agent will be listed here.</Empty>
      )}
      {value?.revisions.map((revision) => (
        <RevisionCard
          key={revision.id}
          agent={agent}
          revision={revision}
          undone={undone.has(revision.id)}
          changed={reload}
        />
      ))}
      {value?.nextCursor && limit < 500 && (
        <button type="button" onClick={() => setLimit(Math.min(limit * 3, 500))}>
          Show older
        </button>
      )}
    </>
  );
}
