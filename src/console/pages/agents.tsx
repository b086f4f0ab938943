import type { JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { agentPath, api } from '../api.js';
import { Age, HealthBadge, useHealth } from '../health.js';
import { go, link, useAction, useLoad, useQuery } from '../hooks.js';
import { Panel } from '../panel.js';
import { Badge, Empty, Heading, Problem } from '../parts.js';

interface Summary {
  id: string;
  configHash?: string;
  servers: string[];
  error?: string;
}

let lastShown = '';

/** The list, with the search and the page at which it was left. */
export const linkToList = (): string => link('agents') + (lastShown && `?${lastShown}`);

function ServerChip({
  agent,
  hash,
  name,
  checked,
}: {
  agent: string;
  hash: string;
  name: string;
  checked(at: string): void;
}): JSX.Element {
  const health = useHealth(agent, hash, name);
  useEffect(() => {
    if (health.value) checked(health.value.at);
  }, [health.value]);
  return <HealthBadge health={health} name={name} />;
}

function AgentRow({ id, configHash, servers, error }: Summary): JSX.Element {
  const [oldest, setOldest] = useState<string>();
  const checked = (at: string): void => setOldest((known) => (known && known < at ? known : at));
  const isDeleted = !configHash && !error;
  return (
    <li>
      <a class="row" href={isDeleted ? link('agents', id, 'history') : link('agents', id)}>
        <strong>{id}</strong>
        <span class="chips">
          {error && <Badge tone="bad">unreadable</Badge>}
          {isDeleted && <Badge>deleted</Badge>}
          {configHash && servers.length === 0 && <span class="muted">No servers</span>}
          {servers.map((name) => (
            <ServerChip key={name} agent={id} hash={configHash ?? ''} {...{ name, checked }} />
          ))}
        </span>
        {oldest && <Age at={oldest} />}
      </a>
    </li>
  );
}

export function Agents(): JSX.Element {
  const [shown, show] = useQuery();
  const { q: query = '', after, deleted = '' } = shown;
  lastShown = String(new URLSearchParams(shown));
  // No agent's name has a slash.
  const cursors = after?.split('/') ?? [];
  const setCursors = (next: string[]): void => show({ ...shown, after: next.join('/') });
  const cursor = cursors.at(-1);
  const [creating, setCreating] = useState(false);
  const search = new URLSearchParams({
    limit: '20',
    ...(query.trim() && { q: query.trim() }),
    ...(cursor && { cursor }),
    ...(deleted && { deleted }),
  });
  const page = useLoad(
    () => api<{ agents: Summary[]; nextCursor?: string }>('GET', `/agents?${search}`),
    String(search),
  );
  const [name, setName] = useState('');
  const { run, error } = useAction();
  const create = run(async () => {
    if (!name.trim()) throw new Error('Give the agent a name.');
    // A name of dots would be taken for a path, and never reach the server's own check.
    if (name.trim().startsWith('.')) throw new Error('Start the name with a letter or a digit.');
    await api(
      'PUT',
      `${agentPath(name.trim())}/config`,
      { mcpServers: [] },
      { 'if-none-match': '*' },
    );
    go('agents', name.trim());
  });
  const { agents, nextCursor } = page.value ?? {};

  return (
    <>
      <Heading title={deleted ? 'Deleted agents' : 'Agents'}>
        <button
          type="button"
          class="quiet"
          onClick={() => show({ q: query, deleted: deleted ? '' : 'true' })}
        >
          {deleted ? 'Present agents' : 'Deleted agents'}
        </button>
        <button type="button" aria-expanded={creating} onClick={() => setCreating(!creating)}>
          New agent
        </button>
      </Heading>
      {creating && (
        <Panel label="New agent" close={() => setCreating(false)}>
          <form class="actions" onSubmit={create}>
            <input
              type="text"
              aria-label="Name of a new agent"
              placeholder="Name of a new agent"
              required
              value={name}
              onInput={(event) => setName(event.currentTarget.value)}
            />
            <button type="submit" class="primary">
              Create
            </button>
          </form>
        </Panel>
      )}
      <input
        type="search"
        aria-label="Search agents"
        placeholder="Search agents"
        value={query}
        onInput={(event) => show({ q: event.currentTarget.value, deleted })}
      />
      <Problem error={error ?? page.error} />
      {agents?.length === 0 && (query || deleted) && <p class="muted">No agent matches.</p>}
      {agents?.length === 0 && !query && !deleted && (
        <Empty title="No agents yet">Create one above, then connect it to a server.</Empty>
      )}
      <ul class="list">
        {agents?.map((agent) => (
          <AgentRow key={agent.id} {...agent} />
        ))}
      </ul>
      <div class="actions">
        {cursor && (
          <button type="button" onClick={() => setCursors(cursors.slice(0, -1))}>
            Previous
          </button>
        )}
        {nextCursor && (
          <button type="button" onClick={() => setCursors([...cursors, nextCursor])}>
            Next
          </button>
        )}
      </div>
    </>
  );
}
