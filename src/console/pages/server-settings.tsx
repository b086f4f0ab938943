import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { api, readServers } from '../api.js';
import { go, link, useDraft, useLoad } from '../hooks.js';
import { Field, Heading, Problem } from '../parts.js';
import { entryNamed, operationsFor } from '../restrictions.js';
import { Review } from '../review.js';
import type { Credential, Entry, Operation } from '../types.js';
import { cleanUrl } from '../url.js';

/** Only the fields that the person has touched. */
type Typed = Partial<Record<'name' | 'url' | 'seconds' | 'credential', string>>;

function fieldsOf({ name, url, seconds, credential }: Typed): Partial<Entry> {
  return {
    ...(url !== undefined && { url: cleanUrl(url) }),
    ...(seconds !== undefined && {
      connectionTimeoutMs: seconds ? Math.round(Number(seconds) * 1000) : undefined,
    }),
    // Left out, `authentication` follows from the new credential's type.
    ...(credential !== undefined && {
      credential: credential || undefined,
      authentication: undefined,
    }),
    // Last, since the other operations find the entry by its name.
    ...(name !== undefined && { name: name.trim() }),
  };
}

export function ServerSettings({ agent, name }: { agent: string; name: string }): JSX.Element {
  const { value, error } = useLoad(async () => {
    const config = await readServers(agent);
    const { credentials } = await api<{ credentials: Credential[] }>('GET', '/credentials');
    return { config, credentials, entry: entryNamed(config.servers, name) };
  });
  const [typed, setTyped] = useDraft<Typed>(['settings', agent, name], {});
  const [reviewing, setReviewing] = useState(false);
  const set = (field: keyof Typed) => (text: string) => setTyped({ ...typed, [field]: text });
  const change = (servers: Entry[]): Operation[] =>
    operationsFor(entryNamed(servers, name), fieldsOf(typed));
  function leave(): void {
    setTyped(undefined);
    go('agents', agent);
  }
  function review(event: Event): void {
    event.preventDefault();
    setReviewing(true);
  }

  function content({ config, credentials, entry }: NonNullable<typeof value>): JSX.Element {
    if (reviewing) {
      return (
        <Review {...{ agent, config, change }} done={leave} cancel={() => setReviewing(false)} />
      );
    }
    const { url, credential = '', connectionTimeoutMs: timeout } = entry;
    return (
      <form class="card stack" onSubmit={review}>
        <Field label="Name" value={typed.name ?? name} set={set('name')} />
        {url !== undefined && <Field label="URL" value={typed.url ?? url} set={set('url')} />}
        <label class="field">
          <span>Timeout in seconds</span>
          <input
            type="number"
            min="0.001"
            step="any"
            value={typed.seconds ?? (timeout ? timeout / 1000 : '')}
            onInput={(event) => set('seconds')(event.currentTarget.value)}
          />
        </label>
        <label class="field">
          <span>Credential</span>
          <select
            value={typed.credential ?? credential}
            onChange={(event) => set('credential')(event.currentTarget.value)}
          >
            <option value="">None</option>
            {credentials.map((each) => (
              <option key={each.id} value={each.id}>
                {each.name} ({each.id})
              </option>
            ))}
          </select>
        </label>
        <div class="actions">
          <button type="submit" class="primary">
            Review the change
          </button>
        </div>
      </form>
    );
  }
  return (
    <>
      <Heading title={`Settings of ${name}`} back={[agent, link('agents', agent)]} />
      <Problem error={error} />
      {value && content(value)}
    </>
  );
}
