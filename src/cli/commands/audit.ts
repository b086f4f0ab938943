import type { AuditEntry } from '../../store/audit/entry.js';
import { type AuditPage, type AuditQuery, subjectsOf } from '../../store/audit/read.js';
import type { Cli } from '../cli.js';
import { table } from '../output.js';

type Flags = AuditQuery & { limit: number };

const HEADING = ['AT', 'TYPE', 'WHO', 'AGENT', 'WHAT'];

function outcomeOf(entry: AuditEntry): unknown[] {
  switch (entry.type) {
    case 'tool.call':
    case 'server.request':
      return [entry.method, entry.ok ? 'ok' : (entry.code ?? 'failed'), `${entry.durationMs} ms`];
    case 'tool.approval':
      return [entry.approved ? 'approved' : 'declined', `by ${entry.answeredBy ?? entry.via}`];
    case 'tool.changed':
      return [entry.withheld && 'withheld'];
    case 'audit.gap':
      return [`${entry.lost} lost`];
    default: {
      const { kind, status, change, requestId, credentialId, revision } = entry;
      return [kind, status, change, requestId, credentialId, revision];
    }
  }
}

function toRow(entry: AuditEntry): string[] {
  const { at, type, user, actor, agent = '' } = entry;
  const subjects = subjectsOf(entry).map(({ server, tool }) =>
    [server, tool].filter(Boolean).join('/'),
  );
  const what = [subjects.join(', '), ...outcomeOf(entry)].filter(Boolean).join(' ');
  return [at, type, user === undefined ? actor : `${user} (${actor})`, agent, what];
}

/** Reads on past short pages, which only spare a server. */
async function readUpToLimit({ flags, context, core, namesAgent }: Cli<Flags>): Promise<AuditPage> {
  const { user, type, server, tool, since, until, limit } = flags;
  const agent = namesAgent ? context.agent : undefined;
  const filters = { agent, user, type, server, tool, since, until };
  const entries: AuditEntry[] = [];
  let { cursor } = flags;
  do {
    const query = { ...filters, cursor, limit: limit - entries.length };
    const page = await core.audit(context.scope, query);
    entries.push(...page.entries);
    cursor = page.nextCursor;
  } while (cursor && entries.length < limit);
  return { entries, nextCursor: cursor };
}

export async function audit(cli: Cli<Flags>): Promise<void> {
  const page = await readUpToLimit(cli);
  const { entries, nextCursor } = page;
  const howToRecord = cli.options.audit
    ? []
    : ['`serve` records a trail. Other commands do after `patchbay settings set audit on`.'];
  cli.print(page, () => table(HEADING, entries.map(toRow), 'No entries.', ...howToRecord));
  if (nextCursor && !cli.flags.json) cli.note(`For older ones, add --cursor ${nextCursor}`);
}
