import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { agentPath, api, readServers, serverPath, serverPointer } from '../api.js';
import { ChangedTools } from '../changed-tools.js';
import { Age, Diagnosis, Drift, forgetHealth, HealthBadge, useHealth } from '../health.js';
import { go, link, useAction, useLoad } from '../hooks.js';
import { MendWarning, mending } from '../mend.js';
import { Offers } from '../offers.js';
import { Confirm } from '../panel.js';
import { Empty, Heading, Problem, Warnings, whereOf } from '../parts.js';
import { Review, type ReviewProps } from '../review.js';
import type { Entry } from '../types.js';
import { linkToList } from './agents.js';
import { isNoAgent } from './history.js';

type Pending = Pick<ReviewProps, 'change' | 'children'>;

function ServerCard({
  agent,
  entry,
  etag,
  round,
  review,
}: {
  agent: string;
  entry: Entry;
  etag: string;
  round: number;
  review(pending: Pending): void;
}): JSX.Element {
  const { name } = entry;
  const health = useHealth(agent, etag, name, round);
  const report = health.value;
  const its = report?.servers[0];
  const details = report?.details;
  const failure = its && !its.ok ? its : undefined;
  return (
    <article class="card stack" aria-label={name}>
      <div class="spread">
        <div>
          <h2>
            {name} <HealthBadge health={health} />
          </h2>
          <p class="muted">
            <code>{whereOf(entry)}</code>
          </p>
          {details && details.pinned.length > 0 && (
            <p class="muted">
              Pinned to <code>{details.pinned.join(', ')}</code>
            </p>
          )}
          {report && <Age at={report.at} />}
        </div>
        <div class="actions">
          <a class="button" href={link('agents', agent, 'servers', name)}>
            Tools
          </a>
          <a class="button" href={link('agents', agent, 'settings', name)}>
            Settings
          </a>
          <button
            type="button"
            class="danger"
            onClick={() => review({ change: () => [{ op: 'remove', path: serverPointer(name) }] })}
          >
            Remove
          </button>
        </div>
      </div>
      <Problem error={health.error} />
      {failure && <Diagnosis failure={failure} />}
      {failure?.code === 'auth_rejected' && <a href={link('credentials')}>Renew its credential</a>}
      {its?.ok && details && (
        <>
          <Offers details={details} listed={its.tools} path={serverPath(agent, name)} />
          <Warnings warnings={details.breaches.map((message) => ({ message }))} />
        </>
      )}
      {its?.drift && <Drift drift={its.drift} />}
      {(its?.drift || failure?.code === 'code_changed') && (
        <ChangedTools agent={agent} server={name} accepted={health.reload} />
      )}
      {report?.patch && (
        <div class="actions">
          <button
            type="button"
            onClick={() =>
              review({
                change: (now) => mending(report, entry, now),
                children: <MendWarning report={report} entry={entry} />,
              })
            }
          >
            Mend the config
          </button>
        </div>
      )}
    </article>
  );
}

export function Agent({ agent }: { agent: string }): JSX.Element {
  const [round, setRound] = useState(0);
  const config = useLoad(() => readServers(agent), round);
  const { servers, etag = '' } = config.value ?? {};
  const [pending, setPending] = useState<Pending>();
  const [deleting, setDeleting] = useState(false);
  const { run, error } = useAction();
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
  const back: [string, string] = ['Agents', linkToList()];
  if (isNoAgent(config.error)) {
    return (
      <>
        <Heading title={agent} back={back} />
        <Empty title="There is no such agent">
          If it was deleted, its <a href={link('agents', agent, 'history')}>history</a> can bring it
          back.
        </Empty>
      </>
    );
  }
  return (
    <>
      <Heading title={agent} back={back}>
        <button type="button" aria-busy={config.loading} onClick={checkAgain}>
          Check again
        </button>
        <a class="button" href={link('agents', agent, 'history')}>
          History
        </a>
        <a class="button primary" href={link('agents', agent, 'add')}>
          Add a server
        </a>
      </Heading>
      <Problem error={config.error ?? error} />
      {servers?.length === 0 && (
        <Empty title="No servers yet">
          Add one by its name, by what it should do, or by its URL.
        </Empty>
      )}
      {servers?.map((entry) => (
        <ServerCard key={entry.name} {...{ agent, entry, etag, round }} review={setPending} />
      ))}
      <div class="actions">
        {servers && (
          <button type="button" class="danger" onClick={() => setDeleting(true)}>
            Delete the agent
          </button>
        )}
      </div>
      {deleting && (
        <Confirm
          warning={`Whatever runs ${agent} will lose its servers. You can bring it back from Deleted agents.`}
          yes="Delete it"
          confirmed={run(deleteAgent)}
          close={() => setDeleting(false)}
        />
      )}
    </>
  );
}
