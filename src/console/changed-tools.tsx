import { type ComponentChildren, Fragment, type JSX } from 'preact';
import type { LockReport } from '../http/client/contract.js';
import { agentPath, api } from './api.js';
import { Diagnosis } from './health.js';
import { useAction, useLoad } from './hooks.js';
import { labelOf } from './offers.js';
import { Badge, Busy, Problem } from './parts.js';

type ToolChange = LockReport['changes'][number];

/** The API marks words as `[-old-]` and `{+new+}`, and escapes a server's own such marks. */
const MARKED = /(\[-.*?-\]|\{\+.*?\+\})/s;

function side(marked: string, Mark: 'del' | 'ins'): ComponentChildren {
  const opening = Mark === 'del' ? '[' : '{';
  return marked.split(MARKED).map((piece, i) => {
    if (i % 2 === 0) return piece;
    return piece[0] === opening && <Mark key={i}>{piece.slice(2, -2)}</Mark>;
  });
}

function OldAndNew({ texts }: ToolChange): JSX.Element {
  return (
    <pre class="diff">
      {texts.map(({ field, old, new: now, marked }) => (
        <Fragment key={field}>
          <span class="place">{field}</span>
          {old && <span class="removed">- {side(marked, 'del')}</span>}
          {now && <span class="added">+ {side(marked, 'ins')}</span>}
        </Fragment>
      ))}
    </pre>
  );
}

/**
 * How one server's tools differ from their pins. Only what is shown here can be accepted. That
 * locks no agent, which would withhold the tools that others have at a `@user` server.
 */
export function ChangedTools({
  agent,
  server,
  accepted,
}: {
  agent: string;
  server: string;
  accepted(): void;
}): JSX.Element {
  const lock = (body: object): Promise<LockReport> =>
    api('POST', `${agentPath(agent)}/lock`, { ...body, server, acceptOnly: true });
  const shown = useLoad(() => lock({ dryRun: true }));
  const { run, busy, error } = useAction();

  async function accept(changes: ToolChange[], selection: object = {}): Promise<void> {
    const now = await lock({ ...selection, dryRun: true });
    if (JSON.stringify(now.changes) !== JSON.stringify(changes)) {
      shown.reload();
      throw new Error('The tools have changed again. Nothing was accepted: look at them anew.');
    }
    await lock({ ...selection, changesHash: now.changesHash });
    accepted();
  }
  const failure = shown.value?.failures[0];
  const changes = failure ? undefined : shown.value?.changes;

  return (
    <section class="stack" aria-label="Changed tools">
      <h3>Changed tools</h3>
      {shown.loading && <Busy>Comparing</Busy>}
      {changes?.length === 0 && <p class="muted">None of those that the agent sees has changed.</p>}
      {changes?.map((change) => {
        const { tool, type, facts, texts } = change;
        return (
          <article key={tool} class="stack">
            <div class="spread">
              <p>
                <code>{labelOf(tool)}</code>: {facts.join('; ')}{' '}
                {type !== 'dropped' && <Badge tone="warn">not accepted</Badge>}
              </p>
              {tool !== '@code' && (
                <button
                  type="button"
                  aria-label={`Accept ${tool} of ${server}`}
                  onClick={run(() => accept([change], { tools: [tool] }))}
                >
                  Accept
                </button>
              )}
            </div>
            {texts.length > 0 && <OldAndNew {...change} />}
          </article>
        );
      })}
      {failure && <Diagnosis failure={failure} />}
      <Problem error={error ?? shown.error} />
      {changes && (
        <div class="actions">
          <button type="button" aria-busy={busy} onClick={run(() => accept(changes))}>
            Accept the changed tools
          </button>
          <span class="muted">History can undo this.</span>
        </div>
      )}
    </section>
  );
}
