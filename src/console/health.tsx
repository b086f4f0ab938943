import type { JSX } from 'preact';
import { agentPath, apiUntil } from './api.js';
import { Badge, Notice } from './parts.js';
import type { Failure, Health, Report } from './types.js';
import { inPlainWords } from './wording.js';

const FRESH_MS = 60_000;
type Checked = Report & { at: string };

const reports = new Map<string, Checked>();
const lanes = [Promise.resolve(), Promise.resolve(), Promise.resolve()];
const keyOf = (agent: string, hash: string): string => `${agent} ${hash.replaceAll('"', '')}`;

/** For when health may have changed though no config has, as with a credential. */
export function forgetHealth(): void {
  reports.clear();
}

/** An agent's health at this hash. Not every visit should connect to its servers. */
export async function healthOf(agent: string, hash: string, signal: AbortSignal): Promise<Checked> {
  const known = reports.get(keyOf(agent, hash));
  if (known && Date.now() - Date.parse(known.at) < FRESH_MS) return known;
  const report = await apiUntil<Report>(signal, 'POST', `${agentPath(agent)}/verify`);
  const checked = { ...report, at: new Date().toISOString() };
  reports.set(keyOf(agent, hash), checked);
  return checked;
}

/** A list checks a few agents at a time, and starts no check once it has been left. */
export function healthInTurn(agent: string, hash: string, signal: AbortSignal): Promise<Checked> {
  const report = (lanes.shift() as Promise<void>).then(() => {
    signal.throwIfAborted();
    return healthOf(agent, hash, signal);
  });
  lanes.push(report.then(() => {}).catch(() => {}));
  return report;
}

export const toneOf = (health?: Health): 'good' | 'warn' | 'bad' | 'plain' =>
  !health ? 'plain' : !health.ok ? 'bad' : health.drift ? 'warn' : 'good';

export const STATES = { plain: 'checking', good: 'healthy', warn: 'drifted', bad: 'failing' };

export function HealthBadge({ health }: { health?: Health }): JSX.Element {
  return <Badge tone={toneOf(health)}>{STATES[toneOf(health)]}</Badge>;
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
