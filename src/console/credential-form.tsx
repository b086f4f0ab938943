import type { ComponentChildren, JSX } from 'preact';
import { useState } from 'preact/hooks';
import {
  ENVIRONMENT,
  isOAuthType,
  joinFields,
  kindOf,
  type SecretField,
} from '../config/credential-kinds.js';
import type { CredentialUses } from '../http/client/contract.js';
import { labelOfCandidate } from '../requests/candidate-label.js';
import { ApiError, api } from './api.js';
import { useAction, useLoad } from './hooks.js';
import { useLogin } from './login.js';
import { Busy, Field, Notice, Problem, Warnings } from './parts.js';
import type { Need } from './types.js';
import { cleanUrl } from './url.js';
import { inPlainWords } from './wording.js';

export interface CredentialFormProps {
  need: Need;
  /** What a login belongs to: a request, or a credential that is renewed. */
  login?: { requestId?: string; credentialId?: string; name?: string };
  submit(answer: { secret?: unknown; credentialId?: string; url?: string }): Promise<unknown>;
  loggedIn(credentialId: string): void;
  children?: ComponentChildren;
}

export async function agentsUsing(id: string): Promise<string[]> {
  const { agents } = await api<CredentialUses>('GET', `/credentials/${id}/uses`);
  return agents.map(({ agent }) => agent);
}

export function SecretInput({
  field,
  value,
  set,
  optional,
  multiline = Boolean(field.repeated),
}: {
  field: SecretField;
  optional?: boolean;
  multiline?: boolean;
  value: string;
  set(value: string): void;
}): JSX.Element {
  const { label, hidden, example } = field;
  if (!multiline) {
    return <Field {...{ label, value, set, optional }} secret={hidden} placeholder={example} />;
  }
  return (
    <label class="field">
      <span>{label}</span>
      <textarea
        class="secret"
        rows={3}
        required={!optional}
        spellcheck={false}
        value={value}
        onInput={(event) => set(event.currentTarget.value)}
      />
    </label>
  );
}

function CandidateOption({
  candidate,
}: {
  candidate: NonNullable<Need['candidates']>[number];
}): JSX.Element {
  const { id, name } = candidate;
  // One from the vault's list comes without its agents, and must not pass for unused.
  const looked = useLoad(async () => candidate.agents ?? agentsUsing(id), id);
  const agents = candidate.agents ?? looked.value;
  const bare = looked.error ? `${name} (who uses it is not known)` : name;
  return <option value={id}>{agents ? labelOfCandidate({ ...candidate, agents }) : bare}</option>;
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
  const { start, isWaiting, failure, warnings } = useLogin(loggedIn);
  const [ownClient, setOwnClient] = useState(false);
  const { run, busy, error } = useAction();
  const bind = (key: string) => ({
    value: values[key] ?? '',
    set: (value: string) => setValues((old) => ({ ...old, [key]: value })),
  });
  const { secret, credentialId } = values;
  const typedUrl = values.url?.trim();
  const url = typedUrl && (typedUrl === need.serverUrl ? typedUrl : cleanUrl(typedUrl));

  async function logIn(): Promise<void> {
    try {
      await start({
        ...login,
        name: login?.name?.trim(),
        url,
        clientId: values.clientId?.trim() || undefined,
        clientSecret: secret?.trim() || undefined,
      });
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
            {candidates.map((each) => (
              <CandidateOption key={each.id} candidate={each} />
            ))}
          </select>
        </label>
      )}
      {!credentialId && secretFields()}
      <Problem error={error} />
      {failure && <Notice tone="bad">{inPlainWords(failure)}</Notice>}
      <Warnings warnings={warnings} />
      {isWaiting && (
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
