import type { ComponentChildren, JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { MachineSecret, SecretField } from '../config/credential-kinds.js';
import { ENVIRONMENT, kindOf, MACHINE_SECRETS } from '../config/credential-kinds.js';
import { toHeaders, toVariables } from '../config/credential-parsing.js';
import type { CredentialChange, CredentialOutline } from '../http/client/contract.js';
import { CredentialForm, SecretInput } from './credential-form.js';
import { useAction } from './hooks.js';
import { Field, Problem } from './parts.js';
import type { Credential } from './types.js';

interface Props {
  renew(change: CredentialChange): Promise<void>;
  children: ComponentChildren;
}

/** A field for each variable or header that is held, and lines for new ones. */
function RenewParts({
  type,
  names,
  lines,
  renew,
  children,
}: Props & { type: string; names: string[]; lines: SecretField }): JSX.Element {
  const [values, setValues] = useState(new Map<string, string>());
  const [drop, setDrop] = useState<string[]>([]);
  const [more, setMore] = useState('');

  async function store(): Promise<void> {
    const typed = [...values].filter(([name, value]) => value && !drop.includes(name));
    const hasMore = more.trim() !== '';
    if (typed.length === 0 && !hasMore) {
      if (drop.length === 0) throw new Error('Give a new value, or choose one to drop.');
      return renew({ drop });
    }
    if (type === ENVIRONMENT) {
      const variables = { ...Object.fromEntries(typed), ...(hasMore && toVariables(more)) };
      return renew({ secret: { variables }, drop });
    }
    const headers = typed.map(([name, value]) => ({ name, value }));
    const all = [...headers, ...(hasMore ? toHeaders(more) : [])];
    return renew({ secret: { headers: { values: all } }, drop });
  }

  return (
    <StoreForm store={store} beside={children}>
      {names.length > 0 && <p class="muted">Those that you leave empty stay as they are.</p>}
      {names.map((name) => (
        <div key={name} class="stack">
          <Field
            label={name}
            value={values.get(name) ?? ''}
            set={(value) => setValues((old) => new Map(old).set(name, value))}
            secret
            optional
          />
          <label class="choice">
            <input
              type="checkbox"
              onChange={({ currentTarget: { checked } }) =>
                setDrop((old) => (checked ? [...old, name] : old.filter((each) => each !== name)))
              }
            />
            <span>Drop {name}</span>
          </label>
        </div>
      ))}
      <SecretInput
        field={{ ...lines, label: `Others. ${lines.label}` }}
        value={more}
        set={setMore}
        optional
      />
    </StoreForm>
  );
}

function RenewMachine({ part, renew, children }: Props & { part: MachineSecret }): JSX.Element {
  const [value, setValue] = useState('');
  return (
    <StoreForm store={() => renew({ secret: { [part]: value } })} beside={children}>
      <SecretInput
        field={{ name: part, label: `The new ${MACHINE_SECRETS[part]}`, hidden: true }}
        multiline={part === 'privateKey'}
        value={value}
        set={setValue}
      />
    </StoreForm>
  );
}

export function StoreForm({
  store,
  label = 'Store it',
  beside,
  children,
}: {
  store(): Promise<unknown>;
  label?: string;
  beside: ComponentChildren;
  children: ComponentChildren;
}): JSX.Element {
  const { run, busy, error } = useAction();
  return (
    <form class="stack" onSubmit={run(store)}>
      {children}
      <Problem error={error} />
      <div class="actions">
        <button type="submit" class="primary" aria-busy={busy}>
          {label}
        </button>
        {beside}
      </div>
    </form>
  );
}

/** Without an `outline`, as for a damaged value, it asks for everything anew. */
export function RenewCredential({
  credential: { id, type, bindings },
  outline: { names = [], machineSecret } = {},
  loggedIn,
  ...props
}: Props & {
  credential: Credential;
  outline?: Partial<CredentialOutline>;
  loggedIn(): void;
}): JSX.Element {
  if (machineSecret) return <RenewMachine part={machineSecret} {...props} />;
  const lines = kindOf(type)
    .fields({})
    .find(({ repeated }) => repeated);
  if (lines) return <RenewParts {...{ type, names, lines }} {...props} />;
  return (
    <CredentialForm
      need={{ credentialType: type, serverUrl: bindings[0]?.url, headerName: names[0] }}
      login={{ credentialId: id }}
      submit={({ secret }) => props.renew({ secret } as CredentialChange)}
      loggedIn={loggedIn}
    >
      {props.children}
    </CredentialForm>
  );
}
