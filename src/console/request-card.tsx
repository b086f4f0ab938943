import type { JSX } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { api } from './api.js';
import { CredentialForm } from './credential-form.js';
import { useAction, useLoad } from './hooks.js';
import { Badge, Field, Notice, Problem, When } from './parts.js';
import { SchemaFields, valuesOf } from './schema-fields.js';
import type { Need, PersonRequest } from './types.js';
import { inPlainWords } from './wording.js';

const YES: Record<string, string> = { consent: 'Agree', approval: 'Run it once' };

function answerOf({ kind }: PersonRequest, values: string[]): object {
  return kind === 'question' ? { values } : { approved: true };
}

const DECIDED: Record<string, string> = {
  consent: 'Agreed',
  approval: 'Approved',
  credential: 'Given',
};

function Decision({
  request: { kind, status, answeredBy, answeredAt },
}: {
  request: PersonRequest;
}): JSX.Element {
  if (status === 'pending') return <Notice tone="plain">It has expired, or was taken back.</Notice>;
  const words = status === 'declined' ? 'Declined' : (DECIDED[kind] ?? 'Answered');
  return (
    <Notice tone={status === 'declined' ? 'plain' : 'good'}>
      <span>
        {words}
        {answeredBy && ` by ${answeredBy}`}
        {answeredAt && (
          <>
            , <When at={answeredAt} />
          </>
        )}
      </span>
    </Notice>
  );
}

export function RequestCard({
  request,
  hasExpired,
  answered,
  declined = answered,
}: {
  request: PersonRequest;
  hasExpired?: boolean;
  answered(): void;
  declined?(): void;
}): JSX.Element {
  const { id, kind, agent, purpose, createdAt, options = [], allowMultiple } = request;
  // Any other message quotes what would run, which must stay as it is.
  const message = kind === 'credential' ? inPlainWords(request.message) : request.message;
  const [values, setValues] = useState<string[]>([]);
  const { run, error } = useAction();
  const [own, setOwn] = useState<PersonRequest>();
  const now = own?.id === id ? own : request;
  const isOpen = now.status === 'pending' && !hasExpired;
  // It does not shrink when it is answered, or the next card would slide under the pointer.
  const card = useRef<HTMLElement>(null);
  const height = useRef(0);
  useLayoutEffect(() => {
    if (isOpen) height.current = card.current?.getBoundingClientRect().height ?? 0;
    card.current?.style.setProperty('min-height', isOpen ? '' : `${height.current}px`);
  });

  async function answer(body: object, then = answered): Promise<void> {
    setOwn(await api<PersonRequest>('POST', `/requests/${id}/answer`, body));
    then();
  }
  function toggle(value: string): void {
    if (!allowMultiple) setValues([value]);
    else if (values.includes(value)) setValues(values.filter((each) => each !== value));
    else setValues([...values, value]);
  }
  function submit(event: Event): void {
    const form = new FormData(event.currentTarget as HTMLFormElement);
    const { schema } = request;
    run(async () =>
      answer(schema ? { content: valuesOf(schema, form) } : answerOf(request, values)),
    )(event);
  }
  const decline = (
    <button type="button" onClick={run(() => answer({ skipped: true }, declined))}>
      Decline
    </button>
  );

  return (
    <article ref={card} class="card stack">
      <div class="meta">
        <Badge tone={isOpen ? 'warn' : 'plain'}>{kind}</Badge>
        <span>{agent}</span>
        <When at={createdAt} />
      </div>
      {/* In a consent, a command stands on an indented line of its own. */}
      {message.split(/\n(?= {2})|(?<=^ {2}.*)\n/m).map((part) =>
        part.startsWith('  ') ? (
          <code key={part} class="command">
            {part.trim()}
          </code>
        ) : (
          <p key={part} class="asked">
            {part}
          </p>
        ),
      )}
      {/* The message has the arguments too, and only it spells out an invisible character. */}
      {kind === 'approval' && !message.includes('\\u{') && (
        <code class="command">{JSON.stringify(request.arguments ?? {}, null, 2)}</code>
      )}
      {purpose && (
        <p class="muted">
          The model says: <q>{purpose}</q>
        </p>
      )}
      {request.kind === 'elicitation' && request.tool && (
        <p class="muted">
          For {request.tool} of {request.server} with{' '}
          <code>{JSON.stringify(request.arguments ?? {})}</code>
        </p>
      )}
      {!isOpen && (
        <div class="decision">
          <Decision request={now} />
        </div>
      )}
      {isOpen && kind === 'credential' && (
        <CredentialForm
          need={request as Need}
          login={{ requestId: id }}
          submit={answer}
          loggedIn={answered}
        >
          {decline}
        </CredentialForm>
      )}
      {isOpen && kind !== 'credential' && (
        <form class="stack" onSubmit={submit}>
          {request.pageUrl && (
            <a href={request.pageUrl} target="_blank" rel="noreferrer">
              {request.pageUrl}
            </a>
          )}
          {request.schema && <SchemaFields schema={request.schema} />}
          {kind === 'question' && options.length === 0 && (
            <Field
              label="Your answer"
              value={values[0] ?? ''}
              set={(value) => setValues([value])}
            />
          )}
          {options.map(({ label, value, description }) => (
            <label key={value} class="choice">
              <input
                {...(allowMultiple
                  ? { type: 'checkbox' }
                  : { type: 'radio', name: id, required: true })}
                onChange={() => toggle(value)}
              />
              <span>
                {label} <span class="muted">{description}</span>
              </span>
            </label>
          ))}
          <div class="actions">
            <button type="submit" class="primary">
              {request.pageUrl ? 'I have done that' : (YES[kind] ?? 'Answer')}
            </button>
            {decline}
          </div>
        </form>
      )}
      <Problem error={error} />
    </article>
  );
}

/** A consent that the person's own action turned out to need. */
export function OwnRequest({
  id,
  ...outcomes
}: {
  id: string;
  answered(): void;
  declined(): void;
}): JSX.Element {
  const { value, error } = useLoad(() => api<PersonRequest>('GET', `/requests/${id}`), id);
  return value ? <RequestCard request={value} {...outcomes} /> : <Problem error={error} />;
}
