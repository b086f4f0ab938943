import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { CheckReport } from '../../http/client/contract.js';
import { agentPath, api, readServers, serverPointer } from '../api.js';
import { ChangedTools } from '../changed-tools.js';
import { Diagnosis, Drift, forgetHealth, HealthBadge, healthOf } from '../health.js';
import { go, link, useAction, useLoad } from '../hooks.js';
import { MendWarnings, mending } from '../mend.js';
import { Confirm } from '../panel.js';
import { count, Empty, Heading, Problem, Warnings, When, whereOf } from '../parts.js';
import { Review, type ReviewProps } from '../review.js';
import type { Health } from '../types.js';

/** What may run, as the server has worked it out. */
function summaryOf(health?: Health): string {
  if (!health?.ok) return '';
  const usable = health.tools.filter(({ allowed, withheld }) => allowed && !withheld);
  const guarded = usable.filter(({ needsApproval }) => needsApproval).length;
  const tools = `${count(usable.length, 'tool')} of ${health.tools.length}`;
  return `${tools} · ${guarded || 'none'} with approval`;
}

export function Agent({ agent }: { agent: string }): JSX.Element {
  const [round, setRound] = useState(0);
  const config = useLoad(() => readServers(agent), round);
  const { servers, etag = '' } = config.value ?? {};
  const report = useLoad(
    async (signal) => (etag ? healthOf(agent, etag, signal) : undefined),
    config.value,
  );
  const check = useLoad(
    () => api<CheckReport>('POST', `${agentPath(agent)}/check`, { offline: true }),
    round,
  );
  const [pending, setPending] = useState<Pick<ReviewProps, 'change' | 'children'>>();
  const [deleting, setDeleting] = useState(false);
  const { run, error } = useAction();
  const health = config.loading || report.loading || report.error ? undefined : report.value;
  function checkAgain(): void {
    forgetHealth();
    setPending(undefined);
    setRound(round + 1);
  }
  async function deleteAgent(): Promise<void> {
    await api('DELETE', `${agentPath(agent)}/config`, undefined, { 'if-match': etag });
    go('agents');
  }

  if (pending && config.value) {
    return (
      <>
        <Heading title={`Change ${agent}`} />
        <Review
          {...pending}
          agent={agent}
          config={config.value}
          done={checkAgain}
          cancel={() => setPending(undefined)}
        />
      </>
    );
  }
  return (
    <>
      <Heading title={agent} back={['Agents', link('agents')]}>
        <button type="button" aria-busy={report.loading} onClick={checkAgain}>
          Check again
        </button>
        <a class="button" href={link('agents', agent, 'history')}>
          History
        </a>
        <a class="button primary" href={link('agents', agent, 'add')}>
          Add a server
        </a>
      </Heading>
      <Problem error={config.error ?? report.error ?? error} />
      {servers?.length === 0 && (
        <Empty title="No servers yet">
          Add one by its name, by what it should do, or by its URL.
        </Empty>
      )}
      {servers?.map((entry) => {
        const its = health?.servers.find(({ name }) => name === entry.name);
        const refusals = check.value?.findings.filter(
          ({ code, server }) => code === 'policy_denied' && server === entry.name,
        );
        return (
          <article key={entry.name} class="card stack" aria-label={entry.name}>
            <div class="spread">
              <div>
                <h2>
                  {entry.name} <HealthBadge health={its} />
                </h2>
                <p class="muted">
                  <code>{whereOf(entry)}</code>
                </p>
                <p class="muted">{summaryOf(its)}</p>
              </div>
              <div class="actions">
                <a class="button" href={link('agents', agent, 'servers', entry.name)}>
                  Tools
                </a>
                <a class="button" href={link('agents', agent, 'settings', entry.name)}>
                  Settings
                </a>
                <button
                  type="button"
                  class="danger"
                  onClick={() =>
                    setPending({
                      change: () => [{ op: 'remove', path: serverPointer(entry.name) }],
                    })
                  }
                >
                  Remove
                </button>
              </div>
            </div>
            {its && !its.ok && <Diagnosis failure={its} />}
            {its && !its.ok && its.code === 'auth_rejected' && (
              <a href={link('credentials')}>Renew its credential</a>
            )}
            {its?.ok && <Warnings warnings={refusals} />}
            {its?.drift && <Drift drift={its.drift} />}
          </article>
        );
      })}
      {health?.servers.some(({ drift }) => drift) && (
        <ChangedTools agent={agent} accepted={checkAgain} />
      )}
      <div class="actions">
        {health?.patch && servers && (
          <button
            type="button"
            onClick={() =>
              setPending({
                change: (now) => mending(health, now),
                children: <MendWarnings report={health} servers={servers} />,
              })
            }
          >
            Mend the config
          </button>
        )}
        {servers && (
          <button type="button" class="danger" onClick={() => setDeleting(true)}>
            Delete the agent
          </button>
        )}
        {health && (
          <span class="meta">
            Checked <When at={health.at} />
          </span>
        )}
      </div>
      {deleting && (
        <Confirm
          warning={`Whatever runs ${agent} will lose its servers.`}
          yes="Delete it"
          confirmed={run(deleteAgent)}
          close={() => setDeleting(false)}
        />
      )}
    </>
  );
}
