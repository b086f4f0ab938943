import { unescape as unescapeQuery } from 'node:querystring';
import { isRemote, type ServerEntry } from '../config/schema.js';
import { isVisible, namedTools, needsApproval } from '../config/servers.js';
import { commandKey } from '../credentials/binding.js';
import type { Consent } from '../credentials/consent.js';
import { defineTable } from '../store/records.js';
import type { RecordWrite } from '../store/store.js';
import { fingerprint } from '../system/json.js';
import { quote } from '../system/text.js';
import type { Context } from './context.js';
import type { Touched } from './shape.js';

type Restriction = Pick<ServerEntry, 'toolFilter' | 'approval'>;

/** The restrictions of servers that a model removed, so that adding one again is no way around them. */
const former = defineTable<Restriction>('former-restriction');
/** Stands for every tool that neither restriction names. No real tool has this name. */
const ANY_OTHER = '';

/** A server is often reached at both `/mcp` and `/sse`, under any query, and by other spellings of one path. */
function placeOf(entry: ServerEntry): string {
  if (!isRemote(entry)) return entry.transport === 'bundle' ? entry.bundle : commandKey(entry);
  const { host, pathname } = new URL(entry.url);
  const path = unescapeQuery(pathname).toLowerCase().replace(/\/+/g, '/');
  return host.replace(/\.(?=:|$)/, '') + path.replace(/(\/(mcp|sse))?\/?$/, '');
}

/** What makes an entry the same server as another: where it connects, its name, or its credential. */
function identitiesOf(entry: ServerEntry): string[] {
  return [`at ${placeOf(entry)}`, `named ${entry.name}`, ...(entry.credential ? [`with ${entry.credential}`] : [])];
}

/** What `after` permits that `before` did not, in words; `undefined` if nothing. */
export function loosening(before: Restriction, after: Restriction): string | undefined {
  const named = [before, after].flatMap((each) => namedTools(each).map(({ tool }) => tool));
  const visible = [...new Set([...named, ANY_OTHER])].filter((tool) => isVisible(after, tool));
  const list = (tools: string[]): string =>
    tools.map((tool) => (tool === ANY_OTHER ? 'all other tools' : quote(tool))).join(', ');
  const shown = visible.filter((tool) => !isVisible(before, tool));
  const unguarded = visible.filter((tool) => needsApproval(before, tool) && !needsApproval(after, tool));
  const parts = [
    shown.length > 0 && `use ${list(shown)}`,
    unguarded.length > 0 && `call ${list(unguarded)} without approval`,
  ];
  return parts.filter(Boolean).join(', and ') || undefined;
}

const recordId = ({ agent }: Context, identity: string): string => fingerprint([agent, identity]);

/** The consents that a model needs for these entries, given what the config had and what a model took out of it. */
export async function looseningConsents(
  context: Context,
  touched: readonly Touched[],
  before: readonly ServerEntry[],
): Promise<Consent[]> {
  const consents: Consent[] = [];
  for (const { entry, previous, path } of touched) {
    const earlier: Restriction[] = previous ? [previous] : [];
    const held = previous ? identitiesOf(previous) : [];
    for (const identity of identitiesOf(entry).filter((each) => !held.includes(each))) {
      const twins: Restriction[] = before.filter((other) => identitiesOf(other).includes(identity));
      const removed = (await former(context).get(recordId(context, identity)))?.data;
      // Where a server is configured twice, the more permissive entry says what the agent may already do.
      if (twins.every((twin) => loosening(twin, entry))) earlier.push(...twins, ...(removed ? [removed] : []));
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
  before: readonly ServerEntry[],
  after: readonly ServerEntry[],
): RecordWrite[] {
  const remaining = new Set(after.flatMap(identitiesOf));
  return before
    .filter(({ toolFilter, approval }) => toolFilter ?? approval)
    .flatMap((entry) =>
      identitiesOf(entry)
        .filter((identity) => !remaining.has(identity))
        .map((identity) =>
          former(context).write(recordId(context, identity), {
            toolFilter: entry.toolFilter,
            approval: entry.approval,
          }),
        ),
    );
}

/** An entry that is back in the config speaks for itself. */
export function forgetRestrictions(context: Context, touched: readonly Touched[]): RecordWrite[] {
  return touched.flatMap(({ entry, previous }) => {
    const held = previous ? identitiesOf(previous) : [];
    return identitiesOf(entry)
      .filter((identity) => !held.includes(identity))
      .map((identity) => former(context).write(recordId(context, identity), null));
  });
}
