import type { JSX } from 'preact';
import type { LockReport } from '../http/client/contract.js';
import { agentPath, api } from './api.js';
import { useAction, useLoad } from './hooks.js';
import { Busy, Diff, Problem } from './parts.js';

type ToolChange = LockReport['changes'][number];

function oldAndNew({ texts }: ToolChange): string {
  return texts
    .flatMap(({ field, old, new: now }) => [`@ ${field}`, old && `- ${old}`, now && `+ ${now}`])
    .filter(Boolean)
    .join('\n');
}

/** How the agent's tools differ from their pins. Only what is shown here can be accepted. */
export function ChangedTools({
  agent,
  accepted,
}: {
  agent: string;
  accepted(): void;
}): JSX.Element {
  const lock = (body: object): Promise<LockReport> =>
    api('POST', `${agentPath(agent)}/lock`, { ...body, acceptOnly: true });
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
  const changes = shown.value?.changes;

  return (
    <section class="stack" aria-label="Changed tools">
      <h2>Changed tools</h2>
      {shown.loading && <Busy>Comparing</Busy>}
      {changes?.length === 0 && <p class="muted">None of those that the agent sees has changed.</p>}
      {changes?.map((change) => {
        const { server, tool, facts, texts } = change;
        return (
          <article key={`${server} ${tool}`} class="card stack">
            <div class="spread">
              <p>
                <code>{tool}</code> of {server}: {facts.join('; ')}
              </p>
              <button
                type="button"
                aria-label={`Accept ${tool} of ${server}`}
                onClick={run(() => accept([change], { server, tools: [tool] }))}
              >
                Accept
              </button>
            </div>
            {texts.length > 0 && <Diff text={oldAndNew(change)} />}
          </article>
        );
      })}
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
