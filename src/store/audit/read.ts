import { invalidInput } from '../../system/errors.js';
import { own } from '../../system/json.js';
import { offerNearest, quote } from '../../system/text.js';
import type { Scoped } from '../records.js';
import { AUDIT_TYPES, type AuditEntry, auditEntries } from './entry.js';

/** Every filter that is given must hold. */
export interface AuditQuery {
  agent?: string;
  user?: string;
  /** Such as `tool.call`, or `tool` for all types that start so. */
  type?: string;
  server?: string;
  /** The server's own name for it. */
  tool?: string;
  /** From this time on: an ISO date or time, in UTC unless it has a zone, or an age such as `2h`. */
  since?: string;
  /** Before this time. */
  until?: string;
  /** 1 to 1,000. Default: 50. */
  limit?: number;
  /** The `nextCursor` of the page before. */
  cursor?: string;
}

export interface AuditPage {
  /** Newest first. */
  entries: AuditEntry[];
  /** There while more may follow, even after a page that is short or empty. */
  nextCursor?: string;
}

const MOST_ENTRIES = 1000;
const PAGE_SIZE = 500;
/** Bounds the work of one request whose filter matches little. */
const MOST_SCANNED = 10_000;

const UNIT_MS = { s: 1000, m: 60_000, h: 3600_000, d: 86_400_000 };
const AGE = /^(\d{1,5})([smhd])$/;
const ISO_TIME = /^(\d{4}-\d\d-\d\d)(?:T(\d\d:\d\d(?::\d\d(?:\.\d+)?)?)(Z|[+-]\d\d:\d\d)?)?$/;
const ID = /^\d{4}-[\d:.TZ-]{19}_\w{1,40}$/;

function millisecondsOf(text: string): number {
  const [, amount, unit] = AGE.exec(text) ?? [];
  if (unit) return Date.now() - Number(amount) * UNIT_MS[unit as keyof typeof UNIT_MS];
  const [, date, time = '00:00', zone = 'Z'] = ISO_TIME.exec(text) ?? [];
  return date ? Date.parse(`${date}T${time}${zone}`) : Number.NaN;
}

export function toTime(name: string, text: string | undefined): string | undefined {
  if (text === undefined) return undefined;
  const ms = millisecondsOf(text);
  if (!Number.isNaN(ms)) return new Date(ms).toISOString();
  throw invalidInput(
    `"${name}" is not a time: ${quote(String(text))}.`,
    'Give one like 2026-01-31 or 2026-01-31T09:00:00Z, or an age like 30m, 2h or 7d.',
  );
}

const isOfType = (type: string, wanted: string): boolean => `${type}.`.startsWith(`${wanted}.`);

function check({ type, cursor }: AuditQuery, limit: number): void {
  if (type !== undefined && !AUDIT_TYPES.some((each) => isOfType(each, type))) {
    throw invalidInput(
      `The audit trail has no type ${quote(type)}.${offerNearest(type, AUDIT_TYPES)}`,
      `It has ${AUDIT_TYPES.join(', ')}.`,
    );
  }
  if (!Number.isInteger(limit) || limit < 1 || limit > MOST_ENTRIES) {
    throw invalidInput(`"limit" must be a whole number from 1 to ${MOST_ENTRIES}.`);
  }
  if (cursor !== undefined && !ID.test(cursor)) {
    throw invalidInput('The cursor is not valid.', 'Give the nextCursor of the page before.');
  }
}

/** The servers and tools that an entry is about. A write, a lock or a refusal may have several. */
export function subjectsOf(entry: AuditEntry): { server?: string; tool?: string }[] {
  const { server, tool, servers, tools } = entry;
  if (Array.isArray(servers)) return servers.map((name) => ({ server: name }));
  if (!Array.isArray(tools)) return [{ server, tool }];
  return tools.map((each) => (own(each, 'tool') ? each : { server, tool: each }));
}

function matches(entry: AuditEntry, { agent, user, type, server, tool }: AuditQuery): boolean {
  const fits = (value?: string, wanted?: string) => wanted === undefined || value === wanted;
  if (!fits(entry.agent, agent) || !fits(entry.user, user)) return false;
  if (type !== undefined && !isOfType(entry.type, type)) return false;
  if (server === undefined && tool === undefined) return true;
  return subjectsOf(entry).some((each) => fits(each.server, server) && fits(each.tool, tool));
}

/** One page of a scope's trail. */
export async function readAudit(where: Scoped, query: AuditQuery): Promise<AuditPage> {
  const { limit = 50, cursor } = query;
  check(query, limit);
  const since = toTime('since', query.since) ?? '';
  let [after] = [toTime('until', query.until), cursor].filter(Boolean).sort();
  const entries: AuditEntry[] = [];
  for (let scanned = 0; scanned < MOST_SCANNED; scanned += PAGE_SIZE) {
    const page = await auditEntries(where).list({ after, limit: PAGE_SIZE, descending: true });
    for (const { id, data } of page) {
      if (id < since) return { entries };
      if (matches(data, query)) {
        if (entries.length === limit) return { entries, nextCursor: after };
        entries.push(data);
      }
      after = id;
    }
    if (page.length < PAGE_SIZE) return { entries };
    // SQLite answers without yielding, which would hold up every other request.
    await new Promise(setImmediate);
  }
  return { entries, nextCursor: after };
}
