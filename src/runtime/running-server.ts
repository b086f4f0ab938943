import { assertAllowed, policyDenied } from '../config/allowed.js';
import type { ServerEntry } from '../config/entry.js';
import type { Context } from '../context.js';
import type { Definition } from '../mcp/definition.js';
import type { ServerTool } from '../mcp/tool-list.js';
import type { ActivePolicy } from '../policy/operator/policy.js';
import { obtainOwnCredential } from '../policy/own-credential.js';
import { permit } from '../policy/permit.js';
import { reachOf, runsFreely, shows } from '../policy/reach.js';
import { notAgreed } from '../policy/start-consent.js';
import type { Warning } from '../system/errors.js';
import { PatchbayError } from '../system/errors.js';
import { ifCommand } from '../system/front.js';
import { quote } from '../system/text.js';
import type { Agreed } from './gate.js';
import { createGate, toolChanged } from './gate.js';
import type { ReconnectingOptions, ReconnectingSession } from './reconnecting-session.js';
import { openReconnectingSession } from './reconnecting-session.js';

/** One server of a running agent, with the filter, the policy and the pins in force. */
export interface RunningServer {
  entry: ServerEntry;
  session: ReconnectingSession;
  warnings: Warning[];
  /** The tools that the config and the policy allow. A withheld one has its agreed text, if any. */
  tools: { tool: ServerTool; withheld: boolean; guarded: boolean }[];
  /**
   * Throws unless the tool may be called as the server has it now, and says whether the call needs
   * approval. `listed` is the server's present list.
   */
  admit(tool: ServerTool, listed: readonly ServerTool[]): Promise<{ guarded: boolean }>;
}

/** A running agent does not ask for consent, so an entry that still needs it fails. */
async function assertNeedsNoConsent(context: Context, entry: ServerEntry): Promise<void> {
  const [consent] = await permit(context, entry, [entry]);
  if (!consent) return;
  if (consent.lasting) throw notAgreed(consent);
  const message = `A person must first agree to ${consent.summary}.`;
  const hint = ifCommand(
    `Run \`patchbay verify ${entry.name}\`.`,
    'They are asked when it is verified.',
  );
  throw new PatchbayError('consent_required', message, { hint });
}

/** Stands in for a withheld tool, so that nothing of its new text is kept. */
function standIn(name: string, pin: Definition | undefined): ServerTool {
  const definition = pin ?? { name, description: '', inputSchema: { type: 'object' } };
  return { ...definition, readOnly: false, destructive: false };
}

export async function startServer(
  context: Context,
  entry: ServerEntry,
  agreed: Agreed,
  options: ReconnectingOptions,
): Promise<RunningServer> {
  await assertNeedsNoConsent(context, entry);
  await obtainOwnCredential(context, entry);
  const policy = await context.policy();
  const session = await openReconnectingSession(context, entry, options);
  const reach = reachOf(entry);
  const isGuarded = (tool: ServerTool, rules: ActivePolicy): boolean =>
    !runsFreely(reach, tool.name) || rules.guardsTool(tool);

  const warnings: Warning[] = [];
  const gate = createGate(context, entry, agreed, { secrets: session.secrets, warnings });
  const allowed = session.first.tools.filter(
    ({ name }) => shows(reach, name) && !policy.deniesTool(name),
  );
  const tools = allowed.map((tool) => {
    const withheld = !gate.admits(tool);
    const shown = withheld ? standIn(tool.name, gate.pinOf(tool.name)) : tool;
    return { tool: shown, withheld, guarded: isGuarded(tool, policy) };
  });
  // A warning about a withheld tool can quote its new text.
  const withheld = new Set(tools.filter((each) => each.withheld).map(({ tool }) => tool.name));
  const others = session.first.warnings.filter(({ tool = '' }) => !withheld.has(tool));
  for (const warning of others) warnings.push(warning);

  async function admit(tool: ServerTool, listed: readonly ServerTool[]) {
    await assertAllowed(context, entry, true);
    const rules = await context.policy();
    if (rules.deniesTool(tool.name)) {
      const about = { server: entry.name, tools: [tool.name] };
      throw policyDenied(context, about, `The policy denies ${quote(tool.name)}.`);
    }
    const now = listed.find(({ name }) => name === tool.name);
    const isAgreed = now ? gate.admits(now) : !gate.enforced;
    if (!isAgreed) throw toolChanged(tool.name);
    return { guarded: isGuarded(now ?? tool, rules) };
  }

  return { entry, session, warnings, tools, admit };
}
