import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { ResourceList } from '../http/client/contract.js';
import { INSTRUCTIONS, isPrompt, PROMPT, RESOURCES } from '../mcp/part-names.js';
import { apiUntil } from './api.js';
import { useLoad } from './hooks.js';
import { Badge, count, Problem } from './parts.js';
import type { Report } from './types.js';

type Details = NonNullable<Report['details']>;
type Access = Details['tools'][number]['access'];

const MARKS = {
  free: ['good', 'free'],
  approval: ['warn', 'with approval'],
  hidden: ['plain', 'blocked'],
  denied: ['bad', 'denied by policy'],
  withheld: ['bad', 'withheld'],
} as const;

const PARTS = new Map([
  [INSTRUCTIONS, 'Instructions'],
  [RESOURCES, 'Resources'],
  ['@code', 'Code'],
]);

/** What a person calls a tool, or a part that is pinned like one. */
export const labelOf = (name: string): string =>
  isPrompt(name) ? `Prompt ${name.slice(PROMPT.length)}` : (PARTS.get(name) ?? name);

function Mark({ access }: { access: Access }): JSX.Element {
  const [tone, words] = MARKS[access];
  return <Badge tone={tone}>{words}</Badge>;
}

function Resources({ path }: { path: string }): JSX.Element {
  const { value, error } = useLoad((signal) =>
    apiUntil<ResourceList>(signal, 'GET', `${path}/resources`),
  );
  return (
    <>
      <Problem error={error} />
      {value?.resources.map(({ name, uri }) => (
        <p key={uri} class="muted">
          {name} <code>{uri}</code>
        </p>
      ))}
    </>
  );
}

/** What may run at a server that answered. It only counts what `access` says. */
export function Offers({
  details: { tools, parts },
  listed,
  path,
}: {
  /** The server's, in the API. */
  path: string;
  details: Details;
  listed: { name: string }[];
}): JSX.Element {
  const [isOpen, setOpen] = useState(false);
  const names = new Set(listed.map(({ name }) => name));
  const present = tools.filter(({ name }) => names.has(name));
  const number = (wanted: string): number =>
    present.filter(({ access }) => access === wanted).length;
  const figures = [
    `${count(number('free') + number('approval'), 'tool')} of ${present.length} allowed`,
    ...Object.entries(MARKS).map(([access, [, words]]) => {
      const isShown = access === 'free' || access === 'approval' || number(access) > 0;
      return isShown && `${number(access)} ${words}`;
    }),
    tools.length > present.length && `${tools.length - present.length} gone`,
  ];
  return (
    <>
      <details>
        <summary>{figures.filter(Boolean).join(' · ')}</summary>
        <ul class="offers">
          {tools.map(({ name, access, reason }) => (
            <li key={name}>
              <code>{name}</code> {names.has(name) ? <Mark access={access} /> : <Badge>gone</Badge>}{' '}
              <span class="muted">{reason}</span>
            </li>
          ))}
        </ul>
      </details>
      {parts.length > 0 && (
        <details onToggle={(event) => setOpen(event.currentTarget.open)}>
          <summary>Instructions, prompts and resources</summary>
          <ul class="offers">
            {parts.map(({ name, access, text, accepted }) => (
              <li key={name}>
                <strong>{labelOf(name)}</strong> {access !== 'free' && <Mark access={access} />}{' '}
                {!accepted && <Badge tone="warn">not accepted</Badge>}
                <p class="muted">{text}</p>
                {isOpen && name === RESOURCES && access === 'free' && <Resources path={path} />}
              </li>
            ))}
          </ul>
        </details>
      )}
    </>
  );
}
