import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { sameType } from '../config/credential-kinds.js';
import { api } from './api.js';
import { CredentialForm } from './credential-form.js';
import { Diagnosis } from './health.js';
import { useAction, useLoad } from './hooks.js';
import { SignInWith } from './new-credential.js';
import { Busy, Field, Problem } from './parts.js';
import { OwnRequest } from './request-card.js';
import type { Credential, Entry, Failure, Found, Verified } from './types.js';
import { cleanUrl } from './url.js';

/**
 * Gets a credential where one is needed, and verifies. Nothing is contacted or started before the
 * person says so.
 */
export function Connect({
  found,
  taken,
  done,
}: {
  found: Found;
  /** The names of the agent's other servers. */
  taken: string[];
  done(entry: Entry, verified: Verified): void;
}): JSX.Element {
  const [entry, setEntry] = useState<Entry>(found);
  const [type, setType] = useState(found.credential ? undefined : found.credentialType);
  const [failure, setFailure] = useState<Failure>();
  const [made, setMade] = useState<Credential>();
  const stored = useLoad(() => api<{ credentials: Credential[] }>('GET', '/credentials'));
  const { run, busy, error } = useAction();
  const name = entry.name.trim();
  const { bundle, command, args, env, transport, metadata } = entry;
  const url = entry.url && cleanUrl(entry.url);

  /** What was chosen or learnt for one URL does not hold for another. */
  function moveTo(typed: string): void {
    setEntry({ name: entry.name, url: typed });
    setFailure(undefined);
  }

  async function verify(credential = entry.credential): Promise<void> {
    const candidate = { name, transport, url, bundle, command, args, env, credential };
    setEntry({ ...entry, credential });
    setFailure(undefined);
    if (!name) throw new Error('Give the server a name.');
    if (taken.includes(name))
      throw new Error(`This agent has a server "${name}" already. Choose another name.`);
    const result = await api<Verified | Failure>('POST', '/verify', candidate);
    if (result.ok) {
      const moved = result.warnings.some(({ code }) => code === 'url_changed');
      const reached = { transport: result.transport, url: moved ? result.url : url };
      return done({ ...candidate, ...reached, metadata }, result);
    }
    setFailure(result);
    if (result.credentialType && !type) setType(result.credentialType);
  }

  async function submit({
    secret,
    credentialId,
  }: {
    secret?: unknown;
    credentialId?: string;
  }): Promise<void> {
    if (credentialId) return verify(credentialId);
    // A mistyped value is replaced, so that it leaves no useless credential behind.
    const credential = await (made && made.type === type && made.bindings[0]?.url === url
      ? api<Credential>('PUT', `/credentials/${made.id}`, { secret })
      : api<Credential>('POST', '/credentials', { type, name, url, bundle, secret }));
    setMade(credential);
    await verify(credential.id);
  }

  const fits = ({ id, type: its, bindings }: Credential): boolean =>
    id !== made?.id &&
    sameType(its, type ?? '') &&
    bindings.some((binding) =>
      url
        ? URL.parse(binding.url ?? '')?.origin === URL.parse(url)?.origin
        : bundle && binding.bundle === bundle,
    );

  return (
    <section class="card stack" aria-label="Connect">
      {found.description && <p>{found.description}</p>}
      {found.needs?.map((need) => (
        <p key={need} class="muted">
          Needs: {need}
        </p>
      ))}
      <form id="connect" class="pair" onSubmit={run(verify)}>
        <Field
          label="Name"
          value={entry.name}
          set={(value) => setEntry({ ...entry, name: value })}
        />
        {url !== undefined && <Field label="URL" value={entry.url ?? ''} set={moveTo} />}
      </form>
      {command && (
        <label class="field">
          <span>
            Verifying runs{' '}
            {[...Object.entries(env ?? {}).map((pair) => pair.join('=')), command].join(' ')} on the
            server's computer, with these arguments, one a line
          </span>
          <textarea
            rows={4}
            spellcheck={false}
            value={args?.join('\n')}
            onChange={(event) =>
              setEntry({ ...entry, args: event.currentTarget.value.split('\n').filter(Boolean) })
            }
          />
        </label>
      )}
      {failure &&
        (failure.requestId ? (
          <OwnRequest
            id={failure.requestId}
            answered={run(verify)}
            declined={() => setFailure(undefined)}
          />
        ) : (
          <Diagnosis failure={failure} />
        ))}
      <Problem error={error} />
      {busy && <Busy>Connecting</Busy>}
      {type && url !== undefined && <SignInWith type={type} set={setType} />}
      {type ? (
        <CredentialForm
          key={`${type} ${url}`}
          need={{
            ...found,
            credentialType: type,
            serverUrl: url,
            candidates: stored.value?.credentials.filter(fits),
          }}
          login={{ name }}
          submit={submit}
          loggedIn={(id) => run(() => verify(id))()}
        >
          <button type="submit" form="connect">
            {entry.credential ? 'Verify again' : 'Try without'}
          </button>
        </CredentialForm>
      ) : (
        <div class="actions">
          <button type="submit" form="connect" class="primary" aria-busy={busy}>
            Verify
          </button>
        </div>
      )}
    </section>
  );
}
