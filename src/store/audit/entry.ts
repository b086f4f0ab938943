import type { PatchbayEvent } from '../../system/events.js';
import { compact, own } from '../../system/json.js';
import { maskSecrets } from '../../system/mask.js';
import { cut } from '../../system/text.js';
import { defineTable } from '../records.js';

/** One thing that happened. It has the fields of its event, but no free text. */
export interface AuditEntry {
  id: string;
  /** The type of an event, or `audit.gap` where entries were lost. */
  type: string;
  /** An ISO time. */
  at: string;
  scope: string;
  user?: string;
  actor: string;
  agent?: string;
  server?: string;
  tool?: string;
  [field: string]: unknown;
}

/** An id starts with an ISO time, so a store lists entries in order and can seek to a time. */
export const auditEntries = defineTable<AuditEntry>('audit');

type Recorded = Exclude<PatchbayEvent, { type: 'error' | 'server.verify' }>;

// Named one by one, so that a field which an event gains later is not stored unawares.
const FIELDS: { [Event in Recorded as Event['type']]: (keyof Event)[] } = {
  'tool.call': ['server', 'tool', 'ok', 'code', 'durationMs', 'requestId'],
  'server.request': ['server', 'method', 'ok', 'code', 'durationMs', 'requestId'],
  'tool.approval': ['server', 'tool', 'approved', 'via', 'requestId', 'answeredBy', 'answeredAt'],
  'tool.changed': ['server', 'tool', 'withheld'],
  'request.open': ['requestId', 'kind', 'server', 'tool'],
  'request.answer': ['requestId', 'kind', 'status', 'approved', 'answeredBy', 'server', 'tool'],
  'config.write': ['revision', 'configHash', 'servers'],
  'pins.record': ['tools'],
  'policy.deny': ['server', 'tools'],
  'credential.change': ['credentialId', 'change'],
};

export const GAP = 'audit.gap';
export const AUDIT_TYPES = [...Object.keys(FIELDS), GAP];

const LONGEST_NAME = 200;

export function isRecorded(event: PatchbayEvent): event is Recorded {
  return Object.hasOwn(FIELDS, event.type);
}

/** A copy, since the host's listener gets the same event and may change it. */
export function toEntry(event: Recorded, id: string): AuditEntry {
  const { type, at, scope, user, actor, agent, session } = event;
  const entry: AuditEntry = { id, type, at, scope, user, actor, agent, session };
  for (const field of FIELDS[type] as string[]) {
    const value = own(event, field);
    entry[field] = typeof value === 'object' ? structuredClone(value) : value;
  }
  // A refused server's name has passed no rule, and may be anything that a model wrote.
  if (type === 'policy.deny' && entry.server) {
    entry.server = cut(maskSecrets(entry.server), LONGEST_NAME);
  }
  return compact(entry);
}
