import type { ServerEntry } from '../../config/entry.js';
import { showCommand } from '../../policy/start-consent.js';
import { mapValues } from '../../system/json.js';
import { maskSecrets, secretsIn } from '../../system/mask.js';
import { MASK } from '../../system/redact.js';
import { shellWords } from '../../system/text.js';
import type { Cli } from '../cli.js';
import { colors, safe } from '../output.js';

/** The most pressing first. A server is shown under the first that any of its steps has. */
const LABELS = {
  failed: 'failed',
  open: 'not agreed',
  missing: 'missing',
  stored: 'stored',
  agreed: 'agreed',
  written: 'written',
  ready: 'ready',
};
const LABEL_COLUMNS = 12;

export interface Outcome {
  /**
   * `ready` needed nothing. A consent stays `open`, and a credential `missing`, when the person
   * declined or nobody was there to ask.
   */
  status: keyof typeof LABELS;
  note?: string;
  error?: string;
}

export interface Step extends Outcome {
  agent: string;
  server?: string;
  /** A client's file. */
  file?: string;
  /** What would run. */
  runs?: string;
  /** The id, or `@user`, that the entry names. */
  credential?: string;
  /** What gives a missing credential. */
  command?: string;
}

export const isDone = ({ status }: Outcome): boolean =>
  !['failed', 'open', 'missing'].includes(status);

/** A person agrees to the values of `env` too, so only those that look secret are masked. */
export function whatRuns(entry: ServerEntry): string | undefined {
  if (entry.transport === 'bundle') return `the bundle ${entry.bundle}`;
  if (entry.transport !== 'stdio') return undefined;
  const env = mapValues(entry.env ?? {}, (value, name) =>
    secretsIn({ env: { [name]: value } }).length > 0 ? MASK : value,
  );
  return showCommand({ ...maskSecrets(entry), env }).trim();
}

const subjectOf = ({ agent, server, file }: Step): string =>
  file ?? (server ? `${server} in ${agent}` : agent);

function showSubject(subject: string, steps: Step[]): string[] {
  const has = ([status]: [string, string]): boolean => steps.some((step) => step.status === status);
  const [, label = ''] = Object.entries(LABELS).find(has) ?? [];
  const paint = steps.every(isDone) ? colors.green : colors.red;
  const details = steps.flatMap(({ runs, note, command, error }) => [runs, note, command, error]);
  return [
    paint(label.padEnd(LABEL_COLUMNS)) + safe(subject),
    ...[...new Set(details)].flatMap((line) =>
      line ? ' '.repeat(LABEL_COLUMNS) + safe(line) : [],
    ),
  ];
}

export function showSteps(steps: Step[]): string[] {
  return [...new Set(steps.map(subjectOf))].flatMap((subject) =>
    showSubject(
      subject,
      steps.filter((step) => subjectOf(step) === subject),
    ),
  );
}

function doneWith(server: string, steps: Step[]): string {
  const credential = steps.find((step) => step.credential);
  if (!credential) return `${server} is set up. It takes no credential, so none was stored.`;
  if (credential.status !== 'ready') return `${server} is set up.`;
  const replace = shellWords(['patchbay', 'credentials', 'replace', server]);
  return `${server} has its credential already. \`${replace}\` changes it.`;
}

export function showOutcome(cli: Cli, steps: Step[], server?: string): string {
  if (steps.every(isDone)) {
    if (server !== undefined) return safe(doneWith(server, steps));
    return 'The project is set up. Next: patchbay verify --all';
  }
  const yes = cli.interactive ? '' : ' If you agree to it, give --yes.';
  const advice = [
    steps.some(({ status }) => status === 'failed') && 'Mend what failed, and run it again.',
    steps.some(({ status }) => status === 'stored') && 'What you gave is stored.',
    steps.some(({ status }) => status === 'open') && `What is not agreed will not start.${yes}`,
    steps.some(({ command }) => command) &&
      'For a missing credential, run its command. It reads the secret from stdin, or logs in.',
    steps.some(({ status, command }) => status === 'missing' && !command) &&
      'Set the missing variables, here and where the agent runs.',
  ];
  return advice.filter(Boolean).join('\n');
}
