import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { ToolList } from '../../http/client/contract.js';
import { agentPath, apiUntil, readServers } from '../api.js';
import { Diagnosis, forgetHealth, healthOf } from '../health.js';
import { go, link, useDraft, useLoad } from '../hooks.js';
import { Busy, Heading, Problem } from '../parts.js';
import { entryNamed, NO_CHOICES, operationsFor, withChoices } from '../restrictions.js';
import { Review } from '../review.js';
import { ToolPicker } from '../tool-picker.js';
import type { Entry, Operation } from '../types.js';

export function EditServer({ agent, name }: { agent: string; name: string }): JSX.Element {
  const { value, error, loading, reload } = useLoad(async (signal) => {
    const config = await readServers(agent);
    const entry = entryNamed(config.servers, name);
    const { servers } = await healthOf(agent, config.etag, signal);
    return { config, entry, health: servers.find((each) => each.name === name) };
  });
  const path = `${agentPath(agent)}/servers/${encodeURIComponent(name)}`;
  const callable = useLoad(
    async (signal) =>
      value?.health?.ok ? apiUntil<ToolList>(signal, 'GET', `${path}/tools`) : undefined,
    value,
  );
  const [choices, choose] = useDraft(['tools', agent, name], NO_CHOICES);
  const [reviewing, setReviewing] = useState(false);
  function leave(): void {
    choose(undefined);
    go('agents', agent);
  }
  function checkAgain(): void {
    forgetHealth();
    reload();
  }

  function content({ config, entry, health }: NonNullable<typeof value>): JSX.Element {
    if (!health?.ok) {
      return (
        <>
          {health && <Diagnosis failure={health} />}
          <div class="actions">
            <button type="button" onClick={checkAgain}>
              Check again
            </button>
            <a class="button" href={link('agents', agent, 'settings', name)}>
              Settings
            </a>
          </div>
        </>
      );
    }
    const { tools } = health;
    if (!reviewing) {
      return (
        <ToolPicker
          {...{ tools, choices, choose }}
          base={entry}
          trial={callable.value && { path, ...callable.value }}
          done={() => setReviewing(true)}
        />
      );
    }
    function change(servers: Entry[]): Operation[] {
      const now = entryNamed(servers, name);
      const offered = tools.map((tool) => tool.name);
      return operationsFor(now, withChoices(now, choices, offered));
    }
    return (
      <Review {...{ agent, config, change }} done={leave} cancel={() => setReviewing(false)} />
    );
  }
  return (
    <>
      <Heading title={`Tools of ${name}`} back={[agent, link('agents', agent)]} />
      {loading && <Busy>Connecting</Busy>}
      <Problem error={error ?? callable.error} />
      {value && content(value)}
    </>
  );
}
