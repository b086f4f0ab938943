import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { ApiError, agentPath, api, readServers } from './api.js';
import { link, useAction, useLoad } from './hooks.js';
import { Busy, Diff, Notice, Problem } from './parts.js';
import { OwnRequest } from './request-card.js';
import type { Operation } from './types.js';

export interface ReviewProps {
  agent: string;
  /** Of the config that the person was looking at. */
  etag: string;
  operations: Operation[];
  saved(): void;
  cancel(): void;
}

/**
 * Shows the diff, and saves exactly that. A change by someone else in between is shown and never
 * overwritten.
 */
export function Review({ agent, operations, saved, cancel, ...given }: ReviewProps): JSX.Element {
  const [etag, setEtag] = useState(given.etag);
  const [conflict, setConflict] = useState(false);
  const patch = <T,>(query: string): Promise<T> =>
    api<T>('PATCH', `${agentPath(agent)}/config${query}`, operations, { 'if-match': etag }).catch(
      (error) => {
        if (error instanceof ApiError && error.status === 412) setConflict(true);
        throw error;
      },
    );
  const preview = useLoad(
    () => patch<{ diff: string; warnings: { message: string }[] }>('?dryRun=true'),
    etag,
  );
  const [saving, rebasing] = [useAction(), useAction()];
  const error =
    preview.error ??
    (saving.error instanceof ApiError && saving.error.status === 412 ? undefined : saving.error);
  const requestId = error instanceof ApiError ? error.requestId : undefined;
  const rebase = rebasing.run(async () => {
    setEtag((await readServers(agent)).etag);
    setConflict(false);
  });

  if (conflict) {
    return (
      <section class="stack" aria-label="Conflict">
        <Notice tone="bad" title="Someone else changed this agent in the meantime.">
          <span>
            Nothing was saved. Their change is in the{' '}
            <a href={link('agents', agent, 'history')}>history</a>.
          </span>
        </Notice>
        <Problem error={rebasing.error} />
        <div class="actions">
          <button type="button" class="primary" onClick={rebase}>
            Review mine on top of theirs
          </button>
          <button type="button" onClick={saved}>
            Discard mine
          </button>
        </div>
      </section>
    );
  }
  return (
    <section class="stack" aria-label="Review">
      {preview.loading && <Busy>Checking the change</Busy>}
      {requestId ? (
        <OwnRequest id={requestId} answered={preview.reload} />
      ) : (
        <Problem error={error} />
      )}
      {preview.value &&
        (preview.value.diff ? (
          <Diff text={preview.value.diff} />
        ) : (
          <p class="muted">This changes nothing.</p>
        ))}
      {preview.value?.warnings.map(({ message }) => (
        <Notice key={message} tone="warn">
          {message}
        </Notice>
      ))}
      <div class="actions footer start">
        <button
          type="button"
          class="primary"
          disabled={!preview.value || preview.loading}
          aria-busy={saving.busy}
          onClick={saving.run(() => patch('').then(saved))}
        >
          Save
        </button>
        <button type="button" onClick={cancel}>
          Back
        </button>
      </div>
    </section>
  );
}
