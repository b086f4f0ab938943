import type { JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { findKind } from '../../config/credential-kinds.js';
import { samePlace } from '../../config/renames.js';
import { api, readServers } from '../api.js';
import { Connect } from '../connect.js';
import { DraftNotice } from '../drafts.js';
import { go, link, useDraft, useLoad } from '../hooks.js';
import { Badge, count, Empty, Heading, Notice, Problem, Warnings, whereOf } from '../parts.js';
import { type Choices, NO_CHOICES, OWN_LOGIN, withChoices } from '../restrictions.js';
import { Review } from '../review.js';
import { ToolPicker } from '../tool-picker.js';
import type { Entry, Found, Verified } from '../types.js';
import { cleanUrl, looksLikeUrl } from '../url.js';

const STEPS = ['Find', 'Connect', 'Tools', 'Review'];
const [FIND, CONNECT, TOOLS, REVIEW] = [0, 1, 2, 3];
const MOST_WARNINGS = 5;

interface Results {
  results: Found[];
  warnings?: { message: string }[];
}

function customServer(text: string): Found | undefined {
  const url = looksLikeUrl(text) ? URL.parse(cleanUrl(text)) : null;
  const name =
    url?.hostname
      .split('.')
      .slice(0, -1)
      .findLast((label) => /^[a-z]/.test(label)) ?? 'server';
  return url
    ? { name, title: 'Use this URL', description: '', url: cleanUrl(text), source: 'you' }
    : undefined;
}

function Search({ choose }: { choose(found: Found): void }): JSX.Element {
  const [typed, setTyped] = useState('');
  const [query, setQuery] = useState('');
  useEffect(() => {
    const timer = setTimeout(() => setQuery(typed.trim()), 150);
    return () => clearTimeout(timer);
  }, [typed]);
  const search = useLoad(async (): Promise<Results> => {
    const custom = customServer(query);
    return custom
      ? { results: [custom] }
      : api('GET', `/servers?limit=12&q=${encodeURIComponent(query)}`);
  }, query);

  return (
    <section class="stack" aria-label="Find">
      <input
        type="search"
        class="large"
        aria-label="Search"
        placeholder="A product, a task, or a URL"
        value={typed}
        onInput={(event) => setTyped(event.currentTarget.value)}
      />
      <Problem error={search.error} />
      <Warnings warnings={search.value?.warnings} />
      {search.value?.results.length === 0 && (
        <Empty title="Nothing found">Try other words, or paste the server's URL.</Empty>
      )}
      <ul class="list">
        {search.value?.results.map((found) => (
          <li key={whereOf(found)}>
            <button type="button" class="row" onClick={() => choose(found)}>
              <span>
                <strong>{found.title}</strong> <span class="muted">{found.description}</span>
                <code class="muted below">{whereOf(found)}</code>
              </span>
              <span class="chips">
                {found.credentialType && <Badge>{findKind(found.credentialType)?.label}</Badge>}
                {found.publisher && (
                  <Badge tone={found.source.startsWith('registry') ? 'warn' : 'plain'}>
                    {found.publisher}
                  </Badge>
                )}
              </span>
            </button>
          </li>
        ))}
      </ul>
    </section>
  );
}

interface Draft {
  step: number;
  choices: Choices;
  ownLogin?: boolean;
  found?: Found;
  connected?: { entry: Entry; verified: Verified };
}

const START: Draft = { step: FIND, choices: NO_CHOICES };

function entryOf(
  { entry, verified }: NonNullable<Draft['connected']>,
  { choices, ownLogin }: Draft,
): Entry {
  const credential = ownLogin && entry.credential ? OWN_LOGIN : entry.credential;
  return {
    ...entry,
    credential,
    ...withChoices(verified.suggested ?? {}, choices, verified.tools),
  };
}

export function AddServer({ agent }: { agent: string }): JSX.Element {
  const config = useLoad(() => readServers(agent));
  const [draft, setDraft] = useDraft(['add', agent], START);
  const { step, choices, found, connected } = draft;
  const [resumed, setResumed] = useState(draft !== START);
  function discard(): void {
    setDraft(undefined);
    setResumed(false);
  }
  const turnTo = (next: number): void =>
    next === FIND ? discard() : setDraft({ ...draft, step: next });
  function connect(entry: Entry, verified: Verified): void {
    const kept = connected && samePlace(connected.entry, entry) ? draft : START;
    setDraft({ ...kept, found, step: TOOLS, connected: { entry, verified } });
  }
  function leave(): void {
    setDraft(undefined);
    go('agents', agent);
  }

  return (
    <>
      <Heading
        title={found ? `Add ${connected?.entry.name ?? found.name}` : 'Add a server'}
        back={[agent, link('agents', agent)]}
      >
        <ol class="steps">
          {STEPS.map((label, i) => (
            <li key={label} aria-current={i === step ? 'step' : undefined}>
              <button type="button" disabled={i >= step} onClick={() => turnTo(i)}>
                {label}
              </button>
            </li>
          ))}
        </ol>
      </Heading>
      <Problem error={config.error} />
      {resumed && <DraftNotice discard={discard} />}
      {step === FIND && (
        <Search choose={(chosen) => setDraft({ ...START, step: CONNECT, found: chosen })} />
      )}
      {found && step === CONNECT && (
        <Connect
          found={{ ...found, ...connected?.entry }}
          taken={config.value?.servers.map(({ name }) => name) ?? []}
          done={connect}
        />
      )}
      {connected && step === TOOLS && (
        <>
          <Notice tone="good">
            Verified: {count(connected.verified.tools.length, 'tool')}, protocol{' '}
            {connected.verified.protocolVersion}.
          </Notice>
          <Warnings warnings={connected.verified.warnings.slice(0, MOST_WARNINGS)} />
          {connected.entry.credential && (
            <label>
              <input
                type="checkbox"
                checked={draft.ownLogin ?? false}
                onChange={() => setDraft({ ...draft, ownLogin: !draft.ownLogin })}
              />{' '}
              Each user logs in as themselves
            </label>
          )}
          <ToolPicker
            tools={connected.verified.tools}
            base={connected.verified.suggested ?? {}}
            choices={choices}
            choose={(next) => setDraft({ ...draft, choices: next })}
            done={() => turnTo(REVIEW)}
          />
        </>
      )}
      {connected && config.value && step === REVIEW && (
        <Review
          agent={agent}
          config={config.value}
          change={() => [{ op: 'add', path: '/mcpServers/-', value: entryOf(connected, draft) }]}
          done={leave}
          cancel={() => turnTo(TOOLS)}
        />
      )}
    </>
  );
}
