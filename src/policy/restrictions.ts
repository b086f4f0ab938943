import type { ServerEntry } from '../config/entry.js';
import { ENTRY_SCHEMAS } from '../config/schema.js';
import { isVisible, namedTools, needsApproval } from '../config/servers.js';
import type { Context } from '../context.js';
import type { Consent } from '../requests/consent.js';
import { defineTable } from '../store/records.js';
import type { RecordWrite } from '../store/store.js';
import { fingerprint, own } from '../system/json.js';
import { quote } from '../system/text.js';
import { identitiesOf } from './identity.js';
import type { Touched } from './normalise.js';

type Restriction = Pick<ServerEntry, 'toolFilter' | 'approval'>;

/** The restrictions of servers that a model removed, so that adding one again is no way around them. */
const former = defineTable<Restriction>('former-restriction');
/** Stands for every tool that neither restriction names. No real tool has this name. */
const ANY_OTHER = '';

/** An entry's filter and approval, each as far as it can be read, whatever else is wrong with the entry. */
function restrictionOf(entry: unknown): Restriction {
  const { toolFilter, approval } = ENTRY_SCHEMAS.remote.shape;
  return {
    toolFilter: toolFilter.safeParse(own(entry, 'toolFilter')).data,
    approval: approval.safeParse(own(entry, 'approval')).data,
  };
}

/** What `after` permits that `before` did not, in words; `undefined` if nothing. */
export function loosening(before: Restriction, after: Restriction): string | undefined {
  const named = [before, after].flatMap((each) => namedTools(each).map(({ tool }) => tool));
  const visible = [...new Set([...named, ANY_OTHER])].filter((tool) => isVisible(after, tool));
  const list = (tools: string[]): string =>
    tools.map((tool) => (tool === ANY_OTHER ? 'all other tools' : quote(tool))).join(', ');
  const shown = visible.filter((tool) => !isVisible(before, tool));
  // A hidden tool may have lost its approval unnoticed, so the person is told when a shown one has none.
  const unguarded = visible.filter(
    (tool) => (needsApproval(before, tool) || shown.includes(tool)) && !needsApproval(after, tool),
  );
  const guarded = shown.filter((tool) => !unguarded.includes(tool));
  const parts = [
    guarded.length > 0 && `use ${list(guarded)}`,
    unguarded.length > 0 && `call ${list(unguarded)} without approval`,
  ];
  return parts.filter(Boolean).join(', and ') || undefined;
}

const recordId = ({ agent }: Context, identity: string): string => fingerprint([agent, identity]);

/** The consents that a model needs for these entries, given what the config had and what a model took out of it. */
export async function looseningConsents(
  context: Context,
  touched: readonly Touched[],
  before: readonly unknown[],
): Promise<Consent[]> {
  const configured = before.map((entry) => ({
    ...restrictionOf(entry),
    identities: identitiesOf(entry),
  }));
  const consents: Consent[] = [];
  for (const { entry, was, path } of touched) {
    const earlier = [restrictionOf(was)];
    const held = identitiesOf(was);
    for (const identity of identitiesOf(entry).filter((each) => !held.includes(each))) {
      const twins = configured.filter(({ identities }) => identities.includes(identity));
      const removed = (await former(context).get(recordId(context, identity)))?.data;
      // Where a server is configured twice, the more permissive entry says what the agent may already do.
      if (twins.every((twin) => loosening(twin, entry)))
        earlier.push(...twins, ...(removed ? [removed] : []));
    }
    const change = earlier.map((each) => loosening(each, entry)).find(Boolean);
    if (!change) continue;
    const summary = `loosen the filter or approval of ${quote(entry.name)}`;
    const subject = [identitiesOf(entry), entry.toolFilter, entry.approval];
    consents.push({
      action: 'loosen',
      subject,
      path,
      summary,
      message: `Let the agent ${change} on the server ${quote(entry.name)}?`,
    });
  }
  return consents;
}

/** Remembers the restrictions of what a model's write takes away. These writes must not come after the config's. */
export function rememberRestrictions(
  context: Context,
  before: readonly unknown[],
  after: readonly unknown[],
): RecordWrite[] {
  const remaining = new Set(after.flatMap(identitiesOf));
  return before.flatMap((entry) => {
    const gone = identitiesOf(entry).filter((identity) => !remaining.has(identity));
    if (gone.length === 0) return [];
    const restriction = restrictionOf(entry);
    if (!restriction.toolFilter && !restriction.approval) return [];
    return gone.map((identity) => former(context).write(recordId(context, identity), restriction));
  });
}

/** An entry that is back in the config speaks for itself. */
export function forgetRestrictions(context: Context, touched: readonly Touched[]): RecordWrite[] {
  return touched.flatMap(({ entry, was }) => {
    const held = identitiesOf(was);
    return identitiesOf(entry)
      .filter((identity) => !held.includes(identity))
      .map((identity) => former(context).write(recordId(context, identity), null));
  });
}
