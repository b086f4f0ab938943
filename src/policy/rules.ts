import pLimit from 'p-limit';
import type { Context } from '../context/context.js';
import type { Consent } from '../requests/consent.js';
import { requireConsent } from '../requests/consent.js';
import { hostFailure } from '../system/report.js';
import type { PlacedError } from './refusal.js';
import { atStage, Refusal, toFault } from './refusal.js';
import type { Findings, Review, Rule, Subject } from './rule.js';
import { mergeFindings } from './rule.js';
import * as contact from './rules/contact.js';
import * as entries from './rules/entries.js';
import * as gains from './rules/gains.js';
import { headers } from './rules/headers.js';
import * as pins from './rules/pins.js';
import * as tools from './rules/tools.js';

/** The rules of a write, a connect and a check, in the order in which they run. */
const RULES: readonly Rule[] = [
  entries.valid,
  entries.uniqueNames,
  entries.n8nNames,
  contact.allowed,
  pins.sameCode,
  contact.commands,
  contact.credentials,
  entries.noSecrets,
  entries.nodeTypes,
  gains.newServers,
  gains.access,
  headers,
  entries.hostSchema,
  contact.works,
  contact.timeouts,
  tools.known,
  tools.newNames,
  tools.guardsMatch,
  tools.taskTools,
  tools.fitProvider,
  tools.obeyPolicy,
  gains.freeWrites,
  pins.unchanged,
  pins.follow,
];

/** Those up to the one that contacts the servers, but for two that need the tools' names. */
export const RULES_OF_CONTACT = RULES.slice(0, RULES.indexOf(contact.works) + 1).filter(
  (rule) => rule !== gains.access && rule !== entries.hostSchema,
);

const MOST_AT_ONCE = 64;

async function applyRule(
  context: Context,
  review: Review,
  rule: Rule,
): Promise<(Findings | undefined)[]> {
  if (rule.config) return [await rule.config(context, review)];
  async function applyTo(subject: Subject): Promise<Findings | undefined> {
    if (subject.failure) return undefined;
    try {
      return await rule.server?.(context, subject, review);
    } catch (error) {
      subject.failure = hostFailure(error);
      return { faults: [toFault(subject.failure, subject.path)] };
    }
  }
  const { subjects } = review;
  // Most have a few subjects, and a queue would cost more than their check.
  if (subjects.length <= MOST_AT_ONCE) return Promise.all(subjects.map(applyTo));
  return pLimit(MOST_AT_ONCE).map(subjects, applyTo);
}

/**
 * Runs the rules of the occasion. A check gets all that they find. Otherwise a fault throws a
 * `Refusal`, with those of its neighbours in the same stage. A write asks for its consents on the
 * way, and a connect leaves that to its caller.
 */
export async function applyRules(
  context: Context,
  review: Review,
  among = RULES,
): Promise<Required<Findings>> {
  const { occasion } = review;
  const rules = among.filter(({ on }) => on.includes(occasion));
  const all: Findings[] = [];
  const faults: PlacedError[] = [];
  const open: Consent[] = [];
  async function askForConsent(): Promise<void> {
    if (occasion !== 'write' || open.length === 0) return;
    await atStage('policy', () => requireConsent(context, open.splice(0)));
  }

  for (const [index, rule] of rules.entries()) {
    const { stage } = rule;
    // Verifying starts commands and sends credentials, so consent has to come first.
    if (stage === 'verify' && rules[index - 1]?.stage !== stage) await askForConsent();
    for (const findings of await atStage(stage, () => applyRule(context, review, rule))) {
      if (!findings) continue;
      all.push(findings);
      faults.push(...(findings.faults ?? []));
      open.push(...(findings.consents ?? []));
    }
    const endsStage = rules[index + 1]?.stage !== stage;
    if (faults.length > 0 && endsStage && occasion !== 'check') throw new Refusal(stage, faults);
  }
  await askForConsent();
  return mergeFindings(all);
}
