import type { JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { findKind } from '../../config/credential-kinds.js';
import { api, readServers } from '../api.js';
import { Connect } from '../connect.js';
import { go, link, useLoad } from '../hooks.js';
import { Badge, count, Empty, Heading, Notice, Problem, whereOf } from '../parts.js';
import { Review } from '../review.js';
import { ToolPicker } from '../tool-picker.js';
import type { Entry, Found, Restrictions, Verified } from '../types.js';

const STEPS = ['Find', 'Connect', 'Tools', 'Review'];
const [FIND, CONNECT, TOOLS, REVIEW] = [0, 1, 2, 3];
const MOST_WARNINGS = 5;

function customServer(text: string): Found | undefined {
  const url = /^https?:\/\//.test(text) ? URL.parse(text) : null;
  const name =
    url?.hostname
      .split('.')
      .slice(0, -1)
      .findLast((label) => /^[a-z]/.test(label)) ?? 'server';
  return url
    ? { name, title: 'Use this URL', description: '', url: text, source: 'you' }
    : undefined;
}

function Search({ choose }: { choose(found: Found): void }): JSX.Element {
  const [typed, setTyped] = useState('');
  const [query, setQuery] = useState('');
  useEffect(() => {
    const timer = setTimeout(() => setQuery(typed.trim()), 150);
    return () => clearTimeout(timer);
  }, [typed]);
  const search = useLoad(async () => {
    const custom = customServer(query);
    return custom
      ? { results: [custom] }
      : api<{ results: Found[] }>('GET', `/servers?limit=12&q=${encodeURIComponent(query)}`);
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

export function AddServer({ agent }: { agent: string }): JSX.Element {
  const config = useLoad(() => readServers(agent));
  const [found, setFound] = useState<Found>();
  const [connected, setConnected] = useState<{ entry: Entry; verified: Verified }>();
  const [chosen, setChosen] = useState<Restrictions>();
  const [reviewing, setReviewing] = useState(false);
  const step = currentStep();

  function currentStep(): number {
    if (!found) return FIND;
    if (!connected) return CONNECT;
    return reviewing ? REVIEW : TOOLS;
  }
  function backTo(target: number): void {
    setReviewing(false);
    if (target < TOOLS) setConnected(undefined);
    if (target < TOOLS) setChosen(undefined);
    if (target < CONNECT) setFound(undefined);
  }
  function review(restrictions: Restrictions): void {
    setChosen(restrictions);
    setReviewing(true);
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
              <button type="button" disabled={i >= step} onClick={() => backTo(i)}>
                {label}
              </button>
            </li>
          ))}
        </ol>
      </Heading>
      <Problem error={config.error} />
      {step === FIND && <Search choose={setFound} />}
      {found && step === CONNECT && (
        <Connect found={found} done={(entry, verified) => setConnected({ entry, verified })} />
      )}
      {connected && step === TOOLS && (
        <>
          <Notice tone="good">
            Verified: {count(connected.verified.tools.length, 'tool')} over{' '}
            {connected.verified.transport}, protocol {connected.verified.protocolVersion}.
          </Notice>
          {connected.verified.warnings.slice(0, MOST_WARNINGS).map(({ message }) => (
            <Notice key={message} tone="warn">
              {message}
            </Notice>
          ))}
          <ToolPicker
            tools={connected.verified.tools}
            initial={chosen ?? connected.verified.suggested}
            done={review}
          />
        </>
      )}
      {connected && step === REVIEW && (
        <Review
          agent={agent}
          etag={config.value?.etag ?? ''}
          operations={[
            { op: 'add', path: '/mcpServers/-', value: { ...connected.entry, ...chosen } },
          ]}
          saved={() => go('agents', agent)}
          cancel={() => backTo(TOOLS)}
        />
      )}
    </>
  );
}
