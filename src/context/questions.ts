import type { ServerEntry } from '../config/entry.js';
import type { JsonObject } from '../system/json.js';
import type { Binding, CredentialInfo } from './credential.js';

export interface CredentialQuestion {
  kind: 'credential';
  /** One sentence for the person, in our words. */
  message: string;
  credentialType: string;
  /** Where the credential will be sent. Absent when the person has to enter it. */
  serverUrl?: string;
  /** True when `serverUrl` is our guess, which the person should confirm or correct. */
  proposed?: boolean;
  /** For `environment`: what it will be bound to, and the variables wanted. */
  binding?: Binding;
  variables?: string[];
  headerName?: string;
  /** The model's words. Show them as text. */
  purpose?: string;
  /** The credential whose value a new secret replaces. */
  replace?: string;
  /** The credential will belong to this person alone. */
  personal?: boolean;
  /** Stored credentials that fit. */
  candidates: Candidate[];
}

export interface Candidate extends CredentialInfo {
  /** Those that use it. */
  agents?: string[];
  /** Its server refused it when it was last used. */
  rejected?: boolean;
}

export interface ChoiceQuestion {
  kind: 'question';
  message: string;
  /** Empty for free text. */
  options: { label: string; value: string; description?: string }[];
  allowMultiple?: boolean;
}

export interface ConsentItem {
  action: 'start' | 'loosen' | 'bind' | 'call' | 'add' | 'pin';
  message: string;
  /** For `start`: the entry whose command would run. */
  entry?: ServerEntry;
}

export interface ConsentQuestion {
  kind: 'consent';
  message: string;
  items: ConsentItem[];
}

/** A server's own question during a tool call: a form to fill in, or a page to visit. */
export interface ElicitationQuestion {
  kind: 'elicitation';
  message: string;
  server: string;
  /** The call that the answer will count for. */
  tool?: string;
  arguments?: unknown;
  schema?: JsonObject;
  pageUrl?: string;
}

/** A tool call that waits. A yes lets it run once, with these arguments. */
export interface ApprovalQuestion {
  kind: 'approval';
  message: string;
  server: string;
  tool: string;
  arguments: unknown;
}

export type Question =
  CredentialQuestion | ChoiceQuestion | ConsentQuestion | ElicitationQuestion | ApprovalQuestion;

export type PersonRequest = Question & {
  id: string;
  agent: string;
  /** Only this user can see and answer it. */
  user?: string;
  /** The conversation of the call that asked. */
  session?: string;
  status: 'pending' | 'answered' | 'declined';
  answeredBy?: string;
  answeredAt?: string;
  createdAt: string;
  expiresAt: string;
  /** A page on which it can be answered. Knowing it authorises nothing. */
  url?: string;
  /** When the person is asked again: what was wrong with their last answer. */
  problem?: string;
  /** The credential that answered it. */
  credentialId?: string;
};

export type Answer =
  /** A stored credential. */
  | { credentialId: string; url?: string }
  /** A new credential, or a new value for the one that `replace` names. */
  | { secret: unknown; name?: string; url?: string }
  | { values: string[] }
  | { content: JsonObject }
  | { approved: boolean }
  /** Declines any kind of request. */
  | { skipped: true };

/**
 * Puts a request to the person. `'later'` leaves it stored, to be answered through
 * `builder.answer`. If an answer does not fit, it is called again with `problem`, up to three times
 * in all.
 */
export type Ask = (request: PersonRequest) => Promise<Answer | 'later'> | Answer | 'later';

/** What is kept of an answer. It never holds a secret. */
export type Reply =
  | { credentialId: string }
  | { values: string[] }
  | { content: JsonObject }
  | { approved: true }
  | { skipped: true };
