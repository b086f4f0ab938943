import type { Context } from '../context.js';
import type { Consent } from '../requests/consent.js';
import { requireConsent } from '../requests/consent.js';
import type { Verification } from '../verify/connection.js';
import type { Touched } from './normalise.js';
import type { PlacedError } from './refusal.js';
import { atStage, Refusal } from './refusal.js';
import type { Findings, Rule, Write } from './rule.js';
import { mergeFindings } from './rule.js';
import { accessRule } from './rules/access.js';
import { commandsRule } from './rules/commands.js';
import { connectionWorksRule } from './rules/connection-works.js';
import { credentialsRule } from './rules/credentials.js';
import { hostSchemaRule } from './rules/host-schema.js';
import { nodeTypesRule } from './rules/node-types.js';
import { secretsRule } from './rules/secrets.js';
import { taskToolsRule } from './rules/task-tools.js';
import { timeoutsRule } from './rules/timeouts.js';
import { toolNamesRule } from './rules/tool-names.js';
import { uniqueNamesRule } from './rules/unique-names.js';
import { validEntriesRule } from './rules/valid-entries.js';

/** The write rules, in the order in which they run. A new rule is a file and a line here. */
const RULES: readonly Rule[] = [
  validEntriesRule,
  uniqueNamesRule,
  commandsRule,
  credentialsRule,
  secretsRule,
  nodeTypesRule,
  accessRule,
  hostSchemaRule,
  connectionWorksRule,
  timeoutsRule,
  toolNamesRule,
  taskToolsRule,
];

/**
 * Runs the rules, and throws a `Refusal` unless all hold and the person has agreed to what they
 * ask for. Neighbours of one stage report their faults together.
 */
export async function applyRules(
  context: Context,
  write: Omit<Write, 'verified'>,
): Promise<Required<Findings>> {
  const rules = RULES.filter(({ stage }) => stage !== 'verify' || !write.noVerify);
  const verified = new Map<Touched, Verification>();
  const all: Findings[] = [];
  const faults: PlacedError[] = [];
  const unasked: Consent[] = [];
  const askForConsent = (): Promise<void> =>
    atStage('policy', () => requireConsent(context, unasked.splice(0)));

  for (const [index, { stage, check }] of rules.entries()) {
    // Verifying starts commands and sends credentials, so consent has to come first.
    if (stage === 'verify' && rules[index - 1]?.stage !== stage) await askForConsent();
    const findings = await atStage(stage, () => check(context, { ...write, verified }));
    all.push(findings);
    faults.push(...(findings.faults ?? []));
    unasked.push(...(findings.consents ?? []));
    for (const [touched, verification] of findings.verified ?? []) {
      verified.set(touched, verification);
    }
    if (faults.length > 0 && rules[index + 1]?.stage !== stage) throw new Refusal(stage, faults);
  }
  await askForConsent();
  return mergeFindings(all);
}
