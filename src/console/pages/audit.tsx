import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { AuditPage } from '../../http/client/contract.js';
import { api } from '../api.js';
import { useLoad } from '../hooks.js';
import { Empty, Field, Heading, Problem, When } from '../parts.js';

const FILTERS = { agent: 'Agent', server: 'Server', tool: 'Tool', user: 'User' };

function Row({ entry }: { entry: AuditPage['entries'][number] }): JSX.Element {
  const { type, at, actor, agent, server, tool } = entry;
  return (
    <li>
      <details>
        <summary>
          <strong>{type}</strong> {[agent, server, tool].filter(Boolean).join(' / ')} by {actor},{' '}
          <When at={at} />
        </summary>
        <pre class="command">{JSON.stringify(entry, null, 2)}</pre>
      </details>
    </li>
  );
}

export function Audit(): JSX.Element {
  const [filters, setFilters] = useState<Record<string, string>>({});
  const query = String(new URLSearchParams(Object.entries(filters).filter(([, text]) => text)));
  const { value, error } = useLoad(() => api<AuditPage>('GET', `/audit?${query}`), query);
  const turnTo =
    (cursor = '') =>
    () =>
      setFilters({ ...filters, cursor });
  return (
    <>
      <Heading title="Audit trail" />
      <div class="actions">
        {Object.entries(FILTERS).map(([key, label]) => (
          <Field
            key={key}
            label={label}
            optional
            value={filters[key] ?? ''}
            set={(text) => setFilters({ ...filters, [key]: text, cursor: '' })}
          />
        ))}
      </div>
      <Problem error={error} />
      {value?.entries.length === 0 && (
        <Empty title="Nothing recorded">A filter takes a whole name.</Empty>
      )}
      <ul class="list summary">
        {value?.entries.map((entry) => (
          <Row key={entry.id} entry={entry} />
        ))}
      </ul>
      <div class="actions">
        {filters.cursor && (
          <button type="button" onClick={turnTo()}>
            Newest
          </button>
        )}
        {value?.nextCursor && (
          <button type="button" onClick={turnTo(value.nextCursor)}>
            Older
          </button>
        )}
      </div>
    </>
  );
}
