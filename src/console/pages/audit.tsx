import type { JSX } from 'preact';
import type { AuditPage } from '../../http/client/contract.js';
import { api } from '../api.js';
import { sentenceOf, TYPES } from '../audit-sentence.js';
import { useLoad, useQuery } from '../hooks.js';
import { Empty, Field, Heading, Problem, When } from '../parts.js';
import type { Credential } from '../types.js';

const FILTERS = { agent: 'Agent', server: 'Server', tool: 'Tool', user: 'User' };

export function Audit(): JSX.Element {
  const [filters, setFilters] = useQuery();
  const set = (key: string) => (text: string) =>
    setFilters({ ...filters, [key]: text, cursor: '' });
  const { from, to, ...others } = filters;
  // The days are the reader's own, and the last one counts whole.
  const [since, until] = [from && `${from}T00:00`, to && `${to}T24:00`].map(
    (day) => (day && new Date(day).toJSON()) || '',
  );
  const given = Object.entries({ ...others, since, until }).map(([key, text = '']) => [
    key,
    text.trim(),
  ]);
  const query = String(new URLSearchParams(given.filter(([, text]) => text)));
  const stored = useLoad(() => api<{ credentials: Credential[] }>('GET', '/credentials'));
  const credentials = new Map(stored.value?.credentials.map(({ id, name }) => [id, name]));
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
          <Field key={key} label={label} optional value={filters[key] ?? ''} set={set(key)} />
        ))}
        <label class="field">
          <span>Type</span>
          <select
            value={filters.type ?? ''}
            onChange={(event) => set('type')(event.currentTarget.value)}
          >
            <option value="">All</option>
            {Object.entries(TYPES).map(([type, label]) => (
              <option key={type} value={type}>
                {label}
              </option>
            ))}
          </select>
        </label>
        {Object.entries({ from: 'From', to: 'To' }).map(([key, label]) => (
          <label key={key} class="field">
            <span>{label}</span>
            <input
              type="date"
              value={filters[key] ?? ''}
              onInput={(event) => set(key)(event.currentTarget.value)}
            />
          </label>
        ))}
      </div>
      <Problem error={error} />
      {value?.entries.length === 0 && (
        <Empty title="Nothing recorded">A filter takes a whole name.</Empty>
      )}
      <ul class="list summary">
        {value?.entries.map((entry) => (
          <li key={entry.id}>
            <details>
              <summary>
                {sentenceOf(entry, value.entries, credentials)}{' '}
                <span class="muted">
                  <When at={entry.at} />
                </span>
              </summary>
              <pre class="command">{JSON.stringify(entry, null, 2)}</pre>
            </details>
          </li>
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
