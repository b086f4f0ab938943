import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { ApiError, agentPath, api, readServers } from '../api.js';
import { link, useAction, useLoad } from '../hooks.js';
import { Badge, Diff, Empty, Heading, Problem, When } from '../parts.js';
import { type Config, Review } from '../review.js';
import { FIELD_WORDS, toolChanges } from '../summary.js';
import type { Revision } from '../types.js';

export const isNoAgent = (error: unknown): boolean =>
  error instanceof ApiError && error.code === 'unknown_agent';

const isDeletion = ({ note }: Revision): boolean => note === 'delete';

function inWords({ type, name, path, fields = [] }: Revision['changes'][number]): string {
  const what = fields.map((field) => FIELD_WORDS[field] ?? field).join(', ');
  return `${type} ${name ?? path.slice(1)}${what && ` (${what})`}`;
}

function RevisionCard({
  revision,
  undone,
  undo,
}: {
  revision: Revision;
  undone: boolean;
  undo?(): Promise<void>;
}): JSX.Element {
  const { at, actor, note, undoes, changes, diff, restrictions = [] } = revision;
  const sentences = restrictions.flatMap(({ server, before, after }) =>
    toolChanges(before, after).map((words) => `${server}: ${words}.`),
  );
  const { run, busy, error } = useAction();
  return (
    <article class="card stack">
      <div class="spread">
        <div>
          <h2>
            {isDeletion(revision)
              ? 'deleted the agent'
              : changes.map(inWords).join(', ') || 'created'}
          </h2>
          {sentences.map((sentence) => (
            <p key={sentence}>{sentence}</p>
          ))}
          <div class="meta">
            <When at={at} />
            <span>by {actor}</span>
            {note && !isDeletion(revision) && <span>{note}</span>}
            {undoes && <Badge>an undo</Badge>}
            {undone && <Badge>undone</Badge>}
          </div>
        </div>
        {undo && !undone && (changes.length > 0 || isDeletion(revision)) && (
          <button type="button" aria-busy={busy} onClick={run(undo)}>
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
  const [undoing, setUndoing] = useState<{ change: { undo: string }; config: Config }>();
  if (undoing) {
    const close = (): void => {
      setUndoing(undefined);
      reload();
    };
    return (
      <>
        <Heading title="Undo a change" />
        <Review {...undoing} agent={agent} done={close} cancel={close} />
      </>
    );
  }
  const [latest] = value?.revisions ?? [];
  const deletion = latest && isDeletion(latest) ? latest : undefined;
  async function undo({ id, afterHash }: Revision): Promise<void> {
    const config = await readServers(agent).catch((error) => {
      if (!isNoAgent(error)) throw error;
      // What the deletion left, so that an agent which is made meanwhile is not written over.
      return { servers: [], etag: `"${afterHash}"` };
    });
    setUndoing({ change: { undo: id }, config });
  }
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
          revision={revision}
          undone={undone.has(revision.id)}
          undo={deletion && revision !== deletion ? undefined : () => undo(revision)}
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
