import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { agentPath, api, readServers, serverPointer } from '../api.js';
import { Diagnosis, Drift, HealthBadge, healthOf } from '../health.js';
import { link, useAction, useLoad } from '../hooks.js';
import { count, Empty, Heading, Problem, whereOf } from '../parts.js';
import { Review } from '../review.js';
import type { Entry, Health, Operation } from '../types.js';

function filterSummary({ toolFilter }: Entry, health?: Health): string {
  if (!toolFilter) return 'All tools';
  const named = count(toolFilter.tools.length, 'tool');
  if (toolFilter.mode === 'exclude') return `All but ${named}`;
  return health?.ok ? `${named} of ${health.tools.length}` : named;
}

function approvalSummary({ approval }: Entry): string {
  if (!approval) return 'no approval';
  if (approval.mode === 'global') return 'all with approval';
  return `${approval.tools.length} with approval`;
}

function summaryOf(entry: Entry, health?: Health): string {
  return `${filterSummary(entry, health)} · ${approvalSummary(entry)}`;
}

export function Agent({ agent }: { agent: string }): JSX.Element {
  const config = useLoad(() => readServers(agent));
  const { servers, etag = '' } = config.value ?? {};
  const [round, setRound] = useState(0);
  const report = useLoad(
    async () => (etag ? healthOf(agent, etag, round > 0) : undefined),
    `${etag} ${round}`,
  );
  const [operations, setOperations] = useState<Operation[]>();
  const { run, error } = useAction();
  const health = report.loading ? undefined : report.value;

  if (operations) {
    const close = (): void => {
      setOperations(undefined);
      config.reload();
    };
    return (
      <>
        <Heading title={`Change ${agent}`} />
        <Review agent={agent} etag={etag} operations={operations} saved={close} cancel={close} />
      </>
    );
  }
  return (
    <>
      <Heading title={agent} back={['Agents', link('agents')]}>
        <button type="button" aria-busy={report.loading} onClick={() => setRound(round + 1)}>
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
                <p class="muted">{summaryOf(entry, its)}</p>
              </div>
              <div class="actions">
                <a class="button" href={link('agents', agent, 'servers', entry.name)}>
                  Tools
                </a>
                <button
                  type="button"
                  class="danger"
                  onClick={() => setOperations([{ op: 'remove', path: serverPointer(entry.name) }])}
                >
                  Remove
                </button>
              </div>
            </div>
            {its && !its.ok && <Diagnosis failure={its} />}
            {its && !its.ok && its.code === 'auth_rejected' && (
              <a href={link('credentials')}>Renew its credential</a>
            )}
            {its?.drift && <Drift drift={its.drift} />}
          </article>
        );
      })}
      <div class="actions">
        {health?.patch && (
          <button type="button" onClick={() => setOperations(health.patch)}>
            Mend the config
          </button>
        )}
        {health?.servers.some(({ drift }) => drift) && (
          <button
            type="button"
            onClick={run(() =>
              api('POST', `${agentPath(agent)}/verify`, { accept: true }).then(() =>
                setRound(round + 1),
              ),
            )}
          >
            Accept the changed tools
          </button>
        )}
      </div>
    </>
  );
}
