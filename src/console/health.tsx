import type { JSX } from 'preact';
import { agentPath, api } from './api.js';
import { Badge, Notice } from './parts.js';
import type { Failure, Health, Report } from './types.js';

const FRESH_MS = 60_000;
const reports = new Map<string, { at: number; report: Promise<Report> }>();
const lanes = [Promise.resolve(), Promise.resolve(), Promise.resolve()];

/**
 * An agent's health at this hash. A list of agents must not connect to all their servers at once,
 * or on every visit.
 */
export function healthOf(agent: string, hash: string, again = false): Promise<Report> {
  const key = `${agent} ${hash.replaceAll('"', '')}`;
  const known = reports.get(key);
  if (known && !again && Date.now() - known.at < FRESH_MS) return known.report;
  const report = (lanes.shift() as Promise<void>).then(() =>
    api<Report>('POST', `${agentPath(agent)}/verify`),
  );
  lanes.push(report.then(() => {}).catch(() => void reports.delete(key)));
  reports.set(key, { at: Date.now(), report });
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
    <Notice tone={code === 'auth_required' ? 'warn' : 'bad'} title={error}>
      <span>
        {!forModels && `${hint} `}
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
