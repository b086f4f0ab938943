import type { ComponentChildren, JSX } from 'preact';
import { useState } from 'preact/hooks';
import { ApiError, api } from './api.js';
import { useAction, useInterval } from './hooks.js';
import { Busy, Field, Problem } from './parts.js';
import type { Need, PersonRequest } from './types.js';

export const isOAuth = (type: string): boolean => /oauth2/i.test(type);

export const TYPE_NAMES: Record<string, string> = {
  mcpOAuth2Api: 'OAuth',
  httpBearerAuth: 'Bearer token',
  httpHeaderAuth: 'Header',
  httpMultipleHeadersAuth: 'Several headers',
  environment: 'Variables',
};

export interface CredentialFormProps {
  need: Need;
  /** What a login belongs to: a request, or a credential that is renewed. */
  login?: { requestId?: string; credentialId?: string; name?: string };
  submit(answer: { secret?: unknown; credentialId?: string; url?: string }): Promise<unknown>;
  loggedIn(credentialId: string): void;
  children?: ComponentChildren;
}

/** Takes a secret, a stored credential or a login. */
export function CredentialForm({
  need,
  login,
  submit,
  loggedIn,
  children,
}: CredentialFormProps): JSX.Element {
  const { credentialType: type, variables = [], candidates = [] } = need;
  const [values, setValues] = useState<Record<string, string>>({
    url: need.serverUrl ?? '',
    header: need.headerName ?? '',
  });
  const [started, setStarted] = useState<{ authorizationUrl: string; requestId: string }>();
  const [ownClient, setOwnClient] = useState(false);
  const { run, busy, error } = useAction();
  const bind = (key: string) => ({
    value: values[key] ?? '',
    set: (value: string) => setValues((old) => ({ ...old, [key]: value })),
  });
  const { url, header, secret, credentialId, clientId } = values;

  useInterval(async () => {
    const request =
      started &&
      (await api<PersonRequest>('GET', `/requests/${started.requestId}`).catch(() => undefined));
    if (!request?.credentialId) return;
    setStarted(undefined);
    loggedIn(request.credentialId);
  }, 700);

  async function logIn(): Promise<void> {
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
    if (isOAuth(type)) return logIn();
    if (variables.length > 0)
      return submit({
        secret: {
          variables: Object.fromEntries(variables.map((name) => [name, values[`$${name}`]])),
        },
      });
    return submit({
      secret: type === 'httpHeaderAuth' ? { name: header, value: secret } : secret,
      ...place,
    });
  });

  function secretFields(): ComponentChildren {
    if (isOAuth(type))
      return (
        ownClient && [
          <Field key="id" label="Client id" {...bind('clientId')} />,
          <Field key="secret" label="Client secret" {...bind('secret')} secret optional />,
        ]
      );
    if (type === 'httpBearerAuth') return <Field label="Token" {...bind('secret')} secret />;
    if (type === 'httpHeaderAuth')
      return [
        <Field key="name" label="Header" placeholder="X-Api-Key" {...bind('header')} />,
        <Field key="value" label="Value" {...bind('secret')} secret />,
      ];
    if (variables.length > 0)
      return variables.map((name) => (
        <Field key={name} label={name} {...bind(`$${name}`)} secret />
      ));
    return (
      <label class="field">
        <span>One a line, as {type === 'environment' ? 'NAME=value' : 'Name: value'}</span>
        <textarea
          rows={3}
          required
          spellcheck={false}
          value={secret}
          onInput={(event) => bind('secret').set(event.currentTarget.value)}
        />
      </label>
    );
  }

  return (
    <form class="stack" onSubmit={onSubmit}>
      {type !== 'environment' && (need.proposed || !need.serverUrl) && (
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
      {started && (
        <Busy>
          Waiting for you to finish in the other tab.{' '}
          <a href={started.authorizationUrl} target="_blank" rel="noreferrer">
            Open it again
          </a>
        </Busy>
      )}
      <div class="actions">
        <button type="submit" class="primary" aria-busy={busy}>
          {credentialId ? 'Use it' : isOAuth(type) ? 'Log in' : 'Store it'}
        </button>
        {children}
      </div>
    </form>
  );
}
