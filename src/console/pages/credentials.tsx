import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { CREDENTIAL_KINDS, ENVIRONMENT, kindOf, OAUTH } from '../../config/credential-kinds.js';
import type { CredentialOutline, RemovedCredential } from '../../http/client/contract.js';
import { api } from '../api.js';
import { agentsUsing, CredentialForm } from '../credential-form.js';
import { forgetHealth } from '../health.js';
import { useAction, useLoad } from '../hooks.js';
import { Confirm, Panel } from '../panel.js';
import { Badge, Empty, Field, Heading, Notice, Problem, Warnings } from '../parts.js';
import { RenewCredential, StoreForm } from '../renew-credential.js';
import { listed } from '../summary.js';
import type { Credential } from '../types.js';
import { cleanUrl } from '../url.js';
import { inPlainWords } from '../wording.js';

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

function Cancel({ close }: { close(): void }): JSX.Element {
  return (
    <button type="button" onClick={close}>
      Cancel
    </button>
  );
}

const MACHINE = 'machine';

function AddCredential({ added, close }: { added(): void; close(): void }): JSX.Element {
  const [type, setType] = useState(CREDENTIAL_KINDS[0]?.type ?? '');
  const [values, setValues] = useState<Record<string, string>>({});
  const bind = (key: string) => ({
    value: values[key] ?? '',
    set: (value: string) => setValues((old) => ({ ...old, [key]: value })),
  });
  const typed = (key: string): string | undefined => values[key]?.trim() || undefined;
  async function add(credential: object): Promise<void> {
    await api('POST', '/credentials', { name: typed('name'), ...credential });
    added();
  }
  function addMachine(): Promise<void> {
    const secret = { clientId: typed('clientId'), clientSecret: typed('clientSecret') };
    if (!secret.clientId || !secret.clientSecret) {
      return Promise.reject(new Error('Give the client id and the client secret.'));
    }
    return add({ type: OAUTH, url: cleanUrl(values.url ?? ''), secret });
  }
  return (
    <div class="card">
      <Panel label="Add a credential" close={close}>
        <Field label="Name" {...bind('name')} placeholder="Default: what it is for" optional />
        <label class="field">
          <span>Kind</span>
          <select value={type} onChange={(event) => setType(event.currentTarget.value)}>
            {CREDENTIAL_KINDS.map((kind) => (
              <option key={kind.type} value={kind.type}>
                {kind.choice ?? kind.label}
              </option>
            ))}
            <option value={MACHINE}>A machine's client (OAuth)</option>
          </select>
        </label>
        {type === ENVIRONMENT && (
          <Field
            label="The bundle that it is for"
            {...bind('bundle')}
            placeholder="Default: you choose on first use"
            optional
          />
        )}
        {type === MACHINE ? (
          <StoreForm store={addMachine} beside={<Cancel close={close} />}>
            <Field label="The server that it will be sent to" {...bind('url')} />
            <Field label="Client id" {...bind('clientId')} />
            <Field label="Client secret" {...bind('clientSecret')} secret />
          </StoreForm>
        ) : (
          <CredentialForm
            key={type}
            need={{ credentialType: type }}
            login={{ name: typed('name') }}
            submit={(answer) =>
              add({ type, ...answer, ...(type === ENVIRONMENT && { bundle: typed('bundle') }) })
            }
            loggedIn={added}
          >
            <Cancel close={close} />
          </CredentialForm>
        )}
      </Panel>
    </div>
  );
}

function CredentialCard({
  credential,
  changed,
  removed,
}: {
  credential: Credential;
  changed(): void;
  removed(result: RemovedCredential): void;
}): JSX.Element {
  const { id, name, type, bindings, personal, rejected } = credential;
  const path = `/credentials/${id}`;
  const [mode, setMode] = useState<'replace' | 'rename' | 'delete' | Renewal>();
  const [newName, setNewName] = useState('');
  const [outline, setOutline] = useState<CredentialOutline | Error>();
  const uses = useLoad(() => agentsUsing(id), mode === 'delete');
  const users = uses.error ? undefined : uses.value;
  const { run, error } = useAction();
  const close = (): void => setMode(undefined);

  async function beginRenewal(): Promise<void> {
    // A value that cannot be read is one more reason to renew it.
    setOutline(await api<CredentialOutline>('GET', path).catch((cause: Error) => cause));
    setMode('replace');
  }
  function renewed(renewal: Renewal): void {
    setMode(renewal);
    changed();
  }
  function beginRename(): void {
    setNewName(name);
    setMode('rename');
  }
  async function rename(): Promise<void> {
    if (!newName.trim()) throw new Error('The name cannot be empty.');
    await api('PUT', path, { name: newName.trim() });
    close();
    changed();
  }
  return (
    <article class="card stack" aria-label={name}>
      <div class="spread">
        <div>
          <h2>
            {name} <Badge>{kindOf(type).label}</Badge> {personal && <Badge>personal</Badge>}{' '}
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
          <button type="button" onClick={run(beginRenewal)}>
            Renew
          </button>
          <button type="button" onClick={beginRename}>
            Rename
          </button>
          <button type="button" class="danger" onClick={() => setMode('delete')}>
            Delete
          </button>
        </div>
      </div>
      {uses.error && (
        <Notice tone="warn" title="Who uses it could not be looked up.">
          {inPlainWords(uses.error.message)}
          <div class="actions">
            <button type="button" onClick={uses.reload}>
              Look again
            </button>
          </div>
        </Notice>
      )}
      {typeof mode === 'object' && <Renewed {...mode} />}
      {mode === 'replace' && (
        <Panel label={`Renew ${name}`} close={close}>
          {outline instanceof Error && <Problem error={outline} />}
          <RenewCredential
            credential={credential}
            outline={outline instanceof Error ? undefined : outline}
            renew={async (change) => renewed(await api('PUT', path, change))}
            loggedIn={() => renewed({})}
          >
            <Cancel close={close} />
          </RenewCredential>
        </Panel>
      )}
      {mode === 'rename' && (
        <Panel label={`Rename ${name}`} close={close}>
          <StoreForm store={rename} label="Save" beside={<Cancel close={close} />}>
            <Field label="Name" value={newName} set={setNewName} />
          </StoreForm>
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
          confirmed={run(() =>
            api<RemovedCredential>('DELETE', `${path}?report=true`).then(removed),
          )}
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
  const [isAdding, setAdding] = useState(false);
  // Kept here, since the card of a deleted credential is gone.
  const [unrevoked, setUnrevoked] = useState<RemovedCredential['warnings']>([]);
  function changed(): void {
    forgetHealth();
    reload();
  }
  function added(): void {
    setAdding(false);
    changed();
  }
  function removed({ warnings }: RemovedCredential): void {
    setUnrevoked((old) => [...old, ...warnings]);
    if (warnings.length > 0) scrollTo(0, 0);
    changed();
  }
  return (
    <>
      <Heading title="Credentials">
        <button type="button" class="primary" onClick={() => setAdding(true)}>
          Add a credential
        </button>
      </Heading>
      <Problem error={error} />
      <Warnings warnings={unrevoked} />
      {isAdding && <AddCredential added={added} close={() => setAdding(false)} />}
      {value?.credentials.length === 0 && !isAdding && (
        <Empty title="The vault is empty">
          Add a credential here, or when you add a server that needs one.
        </Empty>
      )}
      {value?.credentials.map((credential) => (
        <CredentialCard key={credential.id} {...{ credential, changed, removed }} />
      ))}
    </>
  );
}
