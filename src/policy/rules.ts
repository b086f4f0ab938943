import type { Context } from '../context/context.js';
import type { Verification } from '../mcp/verify/connection.js';
import type { Consent } from '../requests/consent.js';
import { requireConsent } from '../requests/consent.js';
import { lazy } from '../system/async.js';
import type { Touched } from './normalise.js';
import { readPins } from './pins/lock-store.js';
import type { PlacedError } from './refusal.js';
import { atStage, Refusal } from './refusal.js';
import type { Draft, Findings, Rule } from './rule.js';
import { mergeFindings } from './rule.js';
import { accessRule } from './rules/access.js';
import { allowedServersRule } from './rules/allowed-servers.js';
import { allowedToolsRule } from './rules/allowed-tools.js';
import { commandsRule } from './rules/commands.js';
import { connectionWorksRule } from './rules/connection-works.js';
import { credentialsRule } from './rules/credentials.js';
import { headersRule } from './rules/headers.js';
import { hostSchemaRule } from './rules/host-schema.js';
import { n8nNamesRule } from './rules/n8n-names.js';
import { newServersRule } from './rules/new-servers.js';
import { nodeTypesRule } from './rules/node-types.js';
import { pinsRule } from './rules/pins.js';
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
  n8nNamesRule,
  allowedServersRule,
  commandsRule,
  credentialsRule,
  secretsRule,
  nodeTypesRule,
  newServersRule,
  accessRule,
  headersRule,
  hostSchemaRule,
  connectionWorksRule,
  timeoutsRule,
  toolNamesRule,
  taskToolsRule,
  allowedToolsRule,
  pinsRule,
];

/** Those that must hold before a server is contacted, and that need none of its tools' names. */
export const RULES_OF_CONTACT = RULES.filter(
  (rule) => rule.stage !== 'verify' && rule !== accessRule && rule !== hostSchemaRule,
);

/**
 * Runs the rules, and throws a `Refusal` unless all hold and the person has agreed to what they
 * ask for. Neighbours of one stage report their faults together.
 */
export async function applyRules(
  context: Context,
  given: Draft,
  among = RULES,
): Promise<Required<Findings>> {
  const policy = await atStage('policy', context.policy);
  const verified = new Map<Touched, Verification>();
  const unverifiable = new Set<Touched>();
  const write = { ...given, policy, pins: lazy(() => readPins(context)), verified, unverifiable };
  const rules = among.filter(
    (rule) => rule.stage !== 'verify' || rule.alsoUnverified || !write.noVerify,
  );
  const all: Findings[] = [];
  const faults: PlacedError[] = [];
  const unasked: Consent[] = [];
  const askForConsent = (): Promise<void> =>
    atStage('policy', () => requireConsent(context, unasked.splice(0)));

  for (const [index, { stage, check }] of rules.entries()) {
    // Verifying starts commands and sends credentials, so consent has to come first.
    if (stage === 'verify' && rules[index - 1]?.stage !== stage) await askForConsent();
    const findings = await atStage(stage, () => check(context, write));
    all.push(findings);
    faults.push(...(findings.faults ?? []));
    unasked.push(...(findings.consents ?? []));
    for (const [touched, verification] of findings.verified ?? []) {
      verified.set(touched, verification);
    }
    for (const touched of findings.unverifiable ?? []) unverifiable.add(touched);
    if (faults.length > 0 && rules[index + 1]?.stage !== stage) throw new Refusal(stage, faults);
  }
  await askForConsent();
  return mergeFindings(all);
}
