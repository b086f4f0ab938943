import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { findKind } from '../../config/credential-kinds.js';
import { api } from '../api.js';
import { CredentialForm } from '../credential-form.js';
import { useAction, useLoad } from '../hooks.js';
import { Badge, Empty, Heading, Notice, Problem } from '../parts.js';
import type { Credential } from '../types.js';

function CredentialCard({
  credential: { id, name, type, bindings },
  changed,
}: {
  credential: Credential;
  changed(): void;
}): JSX.Element {
  const [mode, setMode] = useState<'replace' | 'delete' | 'replaced'>();
  const { run, error } = useAction();
  const cancel = (
    <button type="button" onClick={() => setMode(undefined)}>
      Cancel
    </button>
  );
  return (
    <article class="card stack" aria-label={name}>
      <div class="spread">
        <div>
          <h2>
            {name} <Badge>{findKind(type)?.label}</Badge>
          </h2>
          <p class="muted">
            <code>{id}</code> goes to{' '}
            <code>
              {bindings.map(({ url, bundle, label }) => url ?? bundle ?? label).join(', ') ||
                'nothing yet'}
            </code>
          </p>
        </div>
        <div class="actions">
          <button type="button" onClick={() => setMode('replace')}>
            Renew
          </button>
          <button type="button" class="danger" onClick={() => setMode('delete')}>
            Delete
          </button>
        </div>
      </div>
      {mode === 'replaced' && <Notice tone="good">It has its new value.</Notice>}
      {mode === 'replace' && (
        <CredentialForm
          need={{ credentialType: type, serverUrl: bindings[0]?.url }}
          login={{ credentialId: id }}
          submit={({ secret }) =>
            api('PUT', `/credentials/${id}`, { secret }).then(() => setMode('replaced'))
          }
          loggedIn={() => setMode('replaced')}
        >
          {cancel}
        </CredentialForm>
      )}
      {mode === 'delete' && (
        <Notice tone="warn" title="Every server that uses it will stop working.">
          <div class="actions">
            <button
              type="button"
              class="danger"
              onClick={run(() => api('DELETE', `/credentials/${id}`).then(changed))}
            >
              Delete it for good
            </button>
            {cancel}
          </div>
        </Notice>
      )}
      <Problem error={error} />
    </article>
  );
}

export function Credentials(): JSX.Element {
  const { value, error, reload } = useLoad(() =>
    api<{ credentials: Credential[] }>('GET', '/credentials'),
  );
  return (
    <>
      <Heading title="Credentials" />
      <Problem error={error} />
      {value?.credentials.length === 0 && (
        <Empty title="The vault is empty">
          A credential is stored when you add a server that needs one.
        </Empty>
      )}
      {value?.credentials.map((credential) => (
        <CredentialCard key={credential.id} credential={credential} changed={reload} />
      ))}
    </>
  );
}
