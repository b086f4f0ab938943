import type { ComponentChildren, JSX } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import type { Entry } from './types.js';
import { inPlainWords } from './wording.js';

type Tone = 'good' | 'warn' | 'bad' | 'plain';
type Children = { children?: ComponentChildren };

export const count = (n: number, noun: string): string => `${n} ${noun}${n === 1 ? '' : 's'}`;

export const whereOf = ({ url, bundle, command, args = [] }: Entry): string =>
  url ?? (bundle ? `bundle ${bundle}` : [command, ...args].join(' '));

export function Badge({ tone = 'plain', children }: Children & { tone?: Tone }): JSX.Element {
  return <span class={`badge ${tone}`}>{children}</span>;
}

export function Notice({
  tone,
  title,
  children,
}: Children & { tone: Tone; title?: string }): JSX.Element {
  return (
    <div class={`notice ${tone}`} role={tone === 'bad' ? 'alert' : 'status'}>
      {title && <strong>{title}</strong>}
      {children}
    </div>
  );
}

export function Problem({ error }: { error?: Error }): JSX.Element | null {
  return error ? <Notice tone="bad">{inPlainWords(error.message)}</Notice> : null;
}

export function Warnings({ warnings = [] }: { warnings?: { message: string }[] }): JSX.Element {
  return (
    <>
      {warnings.map(({ message }) => (
        <Notice key={message} tone="warn">
          {inPlainWords(message)}
        </Notice>
      ))}
    </>
  );
}

export function Busy({ children }: Children): JSX.Element {
  return (
    <p class="busy" role="status">
      {children}
    </p>
  );
}

export function Empty({ title, children }: Children & { title: string }): JSX.Element {
  return (
    <div class="empty">
      <strong>{title}</strong>
      <p>{children}</p>
    </div>
  );
}

/**
 * A page's title. It takes the focus when it changes, so that a keyboard or a screen reader starts
 * there.
 */
export function Heading({
  title,
  back,
  children,
}: Children & { title: string; back?: [label: string, href: string] }): JSX.Element {
  const heading = useRef<HTMLHeadingElement>(null);
  useEffect(() => {
    document.title = `${title} · patchbay`;
    heading.current?.focus();
  }, [title]);
  return (
    <header class="heading">
      <div>
        {back && (
          <a class="back" href={back[1]}>
            ← {back[0]}
          </a>
        )}
        <h1 ref={heading} tabIndex={-1}>
          {title}
        </h1>
      </div>
      <div class="actions">{children}</div>
    </header>
  );
}

export function Field(props: {
  label: string;
  value: string;
  set(value: string): void;
  secret?: boolean;
  optional?: boolean;
  placeholder?: string;
}): JSX.Element {
  const { label, value, set, secret, optional, placeholder } = props;
  const shared = {
    value,
    placeholder,
    required: !optional,
    autocomplete: 'off',
    spellcheck: false,
  };
  const onInput = (event: Event): void => set((event.currentTarget as HTMLInputElement).value);
  return (
    <label class="field">
      <span>{label}</span>
      <input
        {...(secret ? { type: 'password' } : { type: 'text' })}
        {...shared}
        onInput={onInput}
      />
    </label>
  );
}

export function Diff({ text }: { text: string }): JSX.Element {
  const kinds: Record<string, string> = { '+': 'added', '-': 'removed', '@': 'place' };
  return (
    <pre class="diff">
      {text.split('\n').map((line, i) => (
        <span key={i} class={kinds[line[0] ?? '']}>
          {line}
          {'\n'}
        </span>
      ))}
    </pre>
  );
}

export function When({ at }: { at: string }): JSX.Element {
  return (
    <time dateTime={at}>
      {new Date(at).toLocaleString(undefined, { dateStyle: 'medium', timeStyle: 'short' })}
    </time>
  );
}
