import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { api } from './api.js';
import { CredentialForm } from './credential-form.js';
import { useAction, useLoad } from './hooks.js';
import { Badge, Field, Problem, When } from './parts.js';
import type { Need, PersonRequest } from './types.js';

const YES: Record<string, string> = { consent: 'Agree', approval: 'Run it once' };

function answerOf({ kind, schema }: PersonRequest, values: string[]): object {
  if (schema) return { content: JSON.parse(values[0] || '{}') };
  return kind === 'question' ? { values } : { approved: true };
}

export function RequestCard({
  request,
  answered,
}: {
  request: PersonRequest;
  answered(): void;
}): JSX.Element {
  const { id, kind, agent, message, purpose, createdAt, options = [], allowMultiple } = request;
  const [values, setValues] = useState<string[]>([]);
  const { run, error } = useAction();
  const answer = (body: object): Promise<void> =>
    api('POST', `/requests/${id}/answer`, body).then(answered);
  function toggle(value: string): void {
    if (!allowMultiple) setValues([value]);
    else if (values.includes(value)) setValues(values.filter((each) => each !== value));
    else setValues([...values, value]);
  }
  const decline = (
    <button type="button" onClick={run(() => answer({ skipped: true }))}>
      Decline
    </button>
  );

  return (
    <article class="card stack">
      <div class="meta">
        <Badge tone="warn">{kind}</Badge>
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
      {purpose && (
        <p class="muted">
          The model says: <q>{purpose}</q>
        </p>
      )}
      {kind === 'credential' ? (
        <CredentialForm
          need={request as Need}
          login={{ requestId: id }}
          submit={answer}
          loggedIn={answered}
        >
          {decline}
        </CredentialForm>
      ) : (
        <form class="stack" onSubmit={run(async () => answer(answerOf(request, values)))}>
          {request.pageUrl && (
            <a href={request.pageUrl} target="_blank" rel="noreferrer">
              {request.pageUrl}
            </a>
          )}
          {request.schema && (
            <>
              <code class="command">{JSON.stringify(request.schema)}</code>
              <Field
                label="Your answer, as JSON"
                value={values[0] ?? ''}
                set={(value) => setValues([value])}
              />
            </>
          )}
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
export function OwnRequest({ id, answered }: { id: string; answered(): void }): JSX.Element | null {
  const { value } = useLoad(() => api<PersonRequest>('GET', `/requests/${id}`), id);
  return value ? <RequestCard request={value} answered={answered} /> : null;
}
