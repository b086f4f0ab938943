import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { findKind, kindOf } from '../../config/credential-kinds.js';
import type { CredentialChange, CredentialUses } from '../../http/client/contract.js';
import { api } from '../api.js';
import { CredentialForm } from '../credential-form.js';
import { forgetHealth } from '../health.js';
import { useAction, useLoad } from '../hooks.js';
import { Confirm, Panel } from '../panel.js';
import { Badge, Empty, Field, Heading, Notice, Problem, Warnings } from '../parts.js';
import { listed } from '../summary.js';
import type { Credential } from '../types.js';

interface Renewal {
  triedAt?: string;
  warnings?: { code: string; message: string }[];
}

function Renewed({ triedAt, warnings = [] }: Renewal): JSX.Element {
  const failed = warnings.some(({ code }) => code === 'credential_failed');
  return (
    <>
      {!failed && (
        <Notice tone="good">
          It has its new value{triedAt ? `, and ${triedAt} accepts it.` : '.'}
        </Notice>
      )}
      <Warnings warnings={warnings} />
    </>
  );
}

function CredentialCard({
  credential: { id, name, type, bindings, personal, rejected },
  changed,
}: {
  credential: Credential;
  changed(): void;
}): JSX.Element {
  const [mode, setMode] = useState<'replace' | 'delete' | Renewal>();
  const [unwanted, setUnwanted] = useState('');
  const holdsSeveral = kindOf(type)
    .fields({})
    .some(({ repeated }) => repeated);
  const uses = useLoad(
    () => api<CredentialUses>('GET', `/credentials/${id}/uses`),
    mode === 'delete',
  );
  const users = uses.value?.agents.map(({ agent }) => agent);
  function renewed(renewal: Renewal): void {
    setMode(renewal);
    changed();
  }
  async function renew(change: CredentialChange): Promise<void> {
    renewed(await api('PUT', `/credentials/${id}`, change));
    setUnwanted('');
  }
  const { run, error } = useAction();
  const close = (): void => setMode(undefined);
  return (
    <article class="card stack" aria-label={name}>
      <div class="spread">
        <div>
          <h2>
            {name} <Badge>{findKind(type)?.label}</Badge> {personal && <Badge>personal</Badge>}{' '}
            {rejected && <Badge tone="bad">rejected</Badge>}
          </h2>
          <p class="muted">
            <code>{id}</code> goes to{' '}
            <code>
              {bindings.map(({ url, bundle, label }) => url ?? bundle ?? label).join(', ') ||
                'nothing yet'}
            </code>
          </p>
          {users && <p class="muted">Used by {listed(users) || 'no agent'}</p>}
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
      {typeof mode === 'object' && <Renewed {...mode} />}
      {mode === 'replace' && (
        <Panel label={`Renew ${name}`} close={close}>
          {holdsSeveral && <p class="muted">Those that you do not name stay as they are.</p>}
          <CredentialForm
            need={{ credentialType: type, serverUrl: bindings[0]?.url }}
            login={{ credentialId: id }}
            submit={({ secret }) => renew({ secret } as CredentialChange)}
            loggedIn={() => renewed({})}
          >
            <button type="button" onClick={close}>
              Cancel
            </button>
          </CredentialForm>
          {holdsSeveral && (
            <form class="stack" onSubmit={run(() => renew({ drop: [unwanted.trim()] }))}>
              <Field label="Or the name of one to drop" value={unwanted} set={setUnwanted} />
              <div class="actions">
                <button type="submit" class="danger">
                  Drop it
                </button>
              </div>
            </form>
          )}
        </Panel>
      )}
      {mode === 'delete' && (
        <Confirm
          warning={
            users?.length
              ? `This will break ${listed(users)}.`
              : 'Any server that uses it will stop working.'
          }
          yes="Delete it for good"
          confirmed={run(() => api('DELETE', `/credentials/${id}`).then(changed))}
          close={close}
        />
      )}
      <Problem error={error} />
    </article>
  );
}

export function Credentials(): JSX.Element {
  const { value, error, reload } = useLoad(() =>
    api<{ credentials: Credential[] }>('GET', '/credentials'),
  );
  function changed(): void {
    forgetHealth();
    reload();
  }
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
        <CredentialCard key={credential.id} credential={credential} changed={changed} />
      ))}
    </>
  );
}
