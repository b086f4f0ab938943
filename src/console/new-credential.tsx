import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { ENVIRONMENT, kindOf, OAUTH, REMOTE_KINDS } from '../config/credential-kinds.js';
import { api } from './api.js';
import { CredentialForm } from './credential-form.js';
import type { Credential, Entry } from './types.js';

const OAUTH_FIRST = REMOTE_KINDS.toSorted(
  (a, b) => Number(b.type === OAUTH) - Number(a.type === OAUTH),
);

export function SignInWith({ type, set }: { type: string; set(type: string): void }): JSX.Element {
  return (
    <label class="field">
      <span>Sign in with</span>
      <select value={kindOf(type).type} onChange={(event) => set(event.currentTarget.value)}>
        {OAUTH_FIRST.map((kind) => (
          <option key={kind.type} value={kind.type}>
            {kind.label}
          </option>
        ))}
      </select>
    </label>
  );
}

/** Stores a credential for a server that the agent has already. */
export function NewCredential({
  entry: { name, url, bundle, authentication },
  stored,
}: {
  entry: Entry;
  stored(id: string): void;
}): JSX.Element {
  const usual = REMOTE_KINDS.find((kind) => kind.authentication === authentication)?.type ?? OAUTH;
  const [type, setType] = useState(url ? usual : ENVIRONMENT);
  async function submit({ secret }: { secret?: unknown }): Promise<void> {
    const made = await api<Credential>('POST', '/credentials', { type, name, url, bundle, secret });
    stored(made.id);
  }
  return (
    <section class="card stack" aria-label="New credential">
      {url && <SignInWith type={type} set={setType} />}
      <CredentialForm
        key={`${type} ${url}`}
        need={{ credentialType: type, serverUrl: url }}
        login={{ name }}
        submit={submit}
        loggedIn={stored}
      />
    </section>
  );
}
