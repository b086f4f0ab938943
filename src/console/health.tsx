import pLimit from 'p-limit';
import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { agentPath, apiUntil } from './api.js';
import { type Loaded, useInterval, useLoad } from './hooks.js';
import { Badge, count, Notice } from './parts.js';
import type { Failure, Health, Report } from './types.js';
import { inPlainWords } from './wording.js';

const FRESH_MS = 60_000;
export type Checked = Report & { at: string };

const reports = new Map<string, Checked>();
/** A browser has six connections to a server, and the rest of the console needs two. */
const inTurn = pLimit(4);

/** For when health may have changed though no config has, as with a credential. */
export function forgetHealth(): void {
  reports.clear();
}

const TONES = {
  checking: 'plain',
  'not checked': 'plain',
  healthy: 'good',
  drifted: 'warn',
  'needs a login': 'warn',
  'breaks the policy': 'bad',
  failing: 'bad',
} as const;

function stateOf({ servers, details }: Report): keyof typeof TONES {
  const failure = servers.find((each) => !each.ok);
  if (details?.breaches.length) return 'breaks the policy';
  if (failure) return failure.code === 'auth_required' ? 'needs a login' : 'failing';
  return servers.some(({ drift }) => drift) ? 'drifted' : 'healthy';
}

/**
 * The health of one server, or else of all, at this hash. Not every visit should connect. Only good
 * health is kept, since a fault can be mended from anywhere: by a login, an answer or a command.
 */
export async function healthOf(
  agent: string,
  hash: string,
  signal: AbortSignal,
  server?: string,
): Promise<Checked> {
  const key = JSON.stringify([agent, hash.replace(/^W\/|"/g, ''), server]);
  const known = reports.get(key);
  if (known && Date.now() - Date.parse(known.at) < FRESH_MS) return known;
  const report = await inTurn(() =>
    apiUntil<Report>(signal, 'POST', `${agentPath(agent)}/verify`, { server }),
  );
  const checked = { ...report, at: new Date().toISOString() };
  if (stateOf(report) === 'healthy') reports.set(key, checked);
  return checked;
}

/** Each server is asked by itself, so that one which hangs holds up no other. */
export function useHealth(agent: string, hash: string, server: string, round = 0): Loaded<Checked> {
  const health = useLoad((signal) => healthOf(agent, hash, signal, server), `${hash} ${round}`);
  return health.loading || health.error ? { ...health, value: undefined } : health;
}

export function HealthBadge({
  health: { value, error },
  name,
}: {
  health: Loaded<Checked>;
  name?: string;
}): JSX.Element {
  const state = value ? stateOf(value) : error ? 'not checked' : 'checking';
  return <Badge tone={TONES[state]}>{name ? `${name} · ${state}` : state}</Badge>;
}

export function Age({ at }: { at: string }): JSX.Element {
  const [, tick] = useState(0);
  useInterval(() => tick(Date.now()), 10_000);
  const minutes = Math.floor((Date.now() - Date.parse(at)) / 60_000);
  const age = minutes < 120 ? count(minutes, 'minute') : count(Math.floor(minutes / 60), 'hour');
  return (
    <time class="meta" dateTime={at}>
      checked {minutes < 1 ? 'just now' : `${age} ago`}
    </time>
  );
}

export function Diagnosis({ failure: { code, error, hint } }: { failure: Failure }): JSX.Element {
  // These hints speak to a model of its tools. Here a form does that job.
  const forModels = code.startsWith('auth_') || code === 'consent_required';
  return (
    <Notice tone={code === 'auth_required' ? 'warn' : 'bad'} title={inPlainWords(error)}>
      <span>
        {!forModels && `${inPlainWords(hint)} `}
        {code === 'auth_rejected' && 'It is wrong, has expired or lacks rights. '}
        <code>{code}</code>
      </span>
    </Notice>
  );
}

export function Drift({ drift }: { drift: NonNullable<Health['drift']> }): JSX.Element {
  const groups = Object.entries({
    New: drift.added,
    Gone: drift.removed,
    Changed: drift.changed.map(({ name, what }) => `${name} (${what.join(', ')})`),
    'In the config, but not offered': drift.unmatched,
    'Withheld until accepted': drift.withheld ?? [],
  }).filter(([, names]) => names.length > 0);
  return (
    <Notice tone="warn">
      {groups.map(([label, names]) => (
        <span key={label}>
          {label}: <code>{names.join(', ')}</code>
        </span>
      ))}
    </Notice>
  );
}
