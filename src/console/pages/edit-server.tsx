import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { samePlace } from '../../config/renames.js';
import type { ToolList } from '../../http/client/contract.js';
import { apiUntil, readServers, serverPath } from '../api.js';
import { DraftNotice, follow, noServer, useServerDraft } from '../drafts.js';
import { Diagnosis, forgetHealth, healthOf } from '../health.js';
import { go, link, useLoad } from '../hooks.js';
import { Busy, Heading, Problem } from '../parts.js';
import type { Choices } from '../restrictions.js';
import { hasChoices, NO_CHOICES, operationsFor, withChoices } from '../restrictions.js';
import { type Config, Review } from '../review.js';
import { ToolPicker } from '../tool-picker.js';
import type { Entry, Operation } from '../types.js';

const MOVED = 'The server has another address now, so your choices for the old one do not apply.';

export function EditServer({ agent, name: asked }: { agent: string; name: string }): JSX.Element {
  const { value, error, loading, reload } = useLoad(async (signal) => {
    const config = await readServers(agent);
    // One that was renamed meanwhile is found among all of them.
    const only = config.servers.find((each) => each.name === asked)?.name;
    return { config, report: await healthOf(agent, config.etag, signal, only) };
  });
  const { entry, draft, resumed, keep } = useServerDraft<Choices>(
    ['tools', agent],
    asked,
    value?.config.servers,
  );
  const name = entry?.name ?? asked;
  const health = value?.report.servers.find((each) => each.name === name);
  const path = serverPath(agent, name);
  const callable = useLoad(
    async (signal) => (health?.ok ? apiUntil<ToolList>(signal, 'GET', `${path}/tools`) : undefined),
    value,
  );
  const moved = draft && entry && !samePlace(draft.entry, entry);
  const choices = draft && !moved ? draft.edits : NO_CHOICES;
  const choose = (next: Choices): void => keep(hasChoices(next) ? next : undefined);
  const [reviewing, setReviewing] = useState(false);
  function leave(): void {
    keep(undefined);
    go('agents', agent);
  }
  function back(): void {
    setReviewing(false);
    reload();
  }
  function checkAgain(): void {
    forgetHealth();
    reload();
  }

  function content(config: Config, entry: Entry): JSX.Element {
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
      const now = follow({ servers: config.servers, entry }, servers);
      if (!samePlace(now, entry)) throw new Error(MOVED);
      return operationsFor(now, withChoices(now, choices, tools));
    }
    return <Review {...{ agent, config, change }} done={leave} cancel={back} />;
  }
  return (
    <>
      <Heading title={`Tools of ${name}`} back={[agent, link('agents', agent)]} />
      {loading && <Busy>Connecting</Busy>}
      <Problem error={error ?? callable.error} />
      {resumed && !reviewing && (
        <DraftNotice lost={moved ? MOVED : undefined} discard={() => keep(undefined)} />
      )}
      {value && (entry ? content(value.config, entry) : <Problem error={noServer(name)} />)}
    </>
  );
}
