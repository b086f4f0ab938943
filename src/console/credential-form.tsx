import type { ComponentChildren, JSX } from 'preact';
import { useState } from 'preact/hooks';
import {
  ENVIRONMENT,
  isOAuthType,
  joinFields,
  kindOf,
  type SecretField,
} from '../config/credential-kinds.js';
import { ApiError, api } from './api.js';
import { useAction, useInterval } from './hooks.js';
import { Busy, Field, Notice, Problem } from './parts.js';
import type { Need, PersonRequest } from './types.js';

const LOGIN_POLL_MS = 700;

export interface CredentialFormProps {
  need: Need;
  /** What a login belongs to: a request, or a credential that is renewed. */
  login?: { requestId?: string; credentialId?: string; name?: string };
  submit(answer: { secret?: unknown; credentialId?: string; url?: string }): Promise<unknown>;
  loggedIn(credentialId: string): void;
  children?: ComponentChildren;
}

function SecretInput({
  field,
  value,
  set,
}: {
  field: SecretField;
  value: string;
  set(value: string): void;
}): JSX.Element {
  const { label, hidden, example, repeated } = field;
  if (!repeated) {
    return <Field label={label} value={value} set={set} secret={hidden} placeholder={example} />;
  }
  return (
    <label class="field">
      <span>{label}</span>
      <textarea
        class="secret"
        rows={3}
        required
        spellcheck={false}
        value={value}
        onInput={(event) => set(event.currentTarget.value)}
      />
    </label>
  );
}

/** Takes a secret, a stored credential or a login. */
export function CredentialForm({
  need,
  login,
  submit,
  loggedIn,
  children,
}: CredentialFormProps): JSX.Element {
  const { credentialType: type, candidates = [] } = need;
  const kind = kindOf(type);
  const fields = kind.fields(need);
  const [values, setValues] = useState<Record<string, string>>({
    url: need.serverUrl ?? '',
    ...Object.fromEntries(fields.map(({ name, known }) => [name, known ?? ''])),
  });
  const [started, setStarted] = useState<{ authorizationUrl: string; requestId: string }>();
  const [refused, setRefused] = useState(false);
  const [ownClient, setOwnClient] = useState(false);
  const { run, busy, error } = useAction();
  const bind = (key: string) => ({
    value: values[key] ?? '',
    set: (value: string) => setValues((old) => ({ ...old, [key]: value })),
  });
  const { url, secret, credentialId, clientId } = values;

  useInterval(async () => {
    if (!started) return;
    const request = await api<PersonRequest>('GET', `/requests/${started.requestId}`).catch(
      // One that has expired will never be answered. Any other failure may pass.
      (cause) => ({ status: cause.status === 404 ? 'declined' : 'pending', credentialId: '' }),
    );
    if (request.status === 'pending') return;
    setStarted(undefined);
    if (request.status === 'answered' && request.credentialId) loggedIn(request.credentialId);
    else setRefused(true);
  }, LOGIN_POLL_MS);

  async function logIn(): Promise<void> {
    setRefused(false);
    try {
      const begun = await api<NonNullable<typeof started>>('POST', '/oauth/start', {
        ...login,
        url,
        clientId: clientId || undefined,
        clientSecret: secret || undefined,
      });
      setStarted(begun);
      open(begun.authorizationUrl, '_blank', 'noopener');
    } catch (cause) {
      if (cause instanceof ApiError && cause.code === 'client_required') setOwnClient(true);
      throw cause;
    }
  }

  const onSubmit = run(async () => {
    const place = url ? { url } : {};
    if (credentialId) return submit({ credentialId, ...place });
    if (isOAuthType(type)) return logIn();
    return submit({ secret: joinFields(kind, values), ...place });
  });

  function secretFields(): ComponentChildren {
    if (!isOAuthType(type)) {
      return fields.map((field) => (
        <SecretInput key={field.name} field={field} {...bind(field.name)} />
      ));
    }
    if (!ownClient) return null;
    return [
      <Field key="id" label="Client id" {...bind('clientId')} />,
      <Field key="secret" label="Client secret" {...bind('secret')} secret optional />,
    ];
  }

  const storeLabel = isOAuthType(type) ? 'Log in' : 'Store it';
  return (
    <form class="stack" onSubmit={onSubmit}>
      {type !== ENVIRONMENT && (need.proposed || !need.serverUrl) && (
        <Field label="The server that it will be sent to" {...bind('url')} />
      )}
      {candidates.length > 0 && (
        <label class="field">
          <span>Credential</span>
          <select onChange={(event) => bind('credentialId').set(event.currentTarget.value)}>
            <option value="">A new one</option>
            {candidates.map(({ id, name }) => (
              <option key={id} value={id}>
                {name}
              </option>
            ))}
          </select>
        </label>
      )}
      {!credentialId && secretFields()}
      <Problem error={error} />
      {refused && <Notice tone="bad">The login was denied or failed. Nothing has changed.</Notice>}
      {started && (
        <Busy>
          Waiting for you to finish in the other tab.{' '}
          {/* A login's address works once, so this starts another. */}
          <button type="button" class="quiet" onClick={run(logIn)}>
            Open it again
          </button>
        </Busy>
      )}
      <div class="actions">
        <button type="submit" class="primary" aria-busy={busy}>
          {credentialId ? 'Use it' : storeLabel}
        </button>
        {children}
      </div>
    </form>
  );
}
