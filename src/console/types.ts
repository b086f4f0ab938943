// The API's shapes, as far as the console uses them.
export interface Restrictions {
  toolFilter?: { mode: 'allow' | 'exclude'; tools: string[] };
  approval?: { mode: 'global' } | { mode: 'selected'; tools: string[] };
}

export interface Entry extends Restrictions {
  name: string;
  transport?: string;
  url?: string;
  bundle?: string;
  command?: string;
  args?: string[];
  env?: Record<string, string>;
  credential?: string;
  metadata?: { nodeTypeName?: string };
}

export interface Found extends Entry {
  title: string;
  description: string;
  credentialType?: string;
  headerName?: string;
  variables?: string[];
  needs?: string[];
  source: string;
  publisher?: string;
}

export interface Tool {
  name: string;
  description: string;
  readOnly?: boolean;
  destructive?: boolean;
}

export interface Verified {
  ok: true;
  tools: Tool[];
  transport: string;
  url?: string;
  protocolVersion: string;
  suggested: Restrictions;
  warnings: { code: string; message: string }[];
}

export interface Failure {
  ok: false;
  code: string;
  error: string;
  hint: string;
  credentialType?: string;
  requestId?: string;
}

export type Health = (Verified | Failure) & {
  name: string;
  drift?: {
    added: string[];
    removed: string[];
    changed: { name: string; what: string[] }[];
    unmatched: string[];
  };
};

export type Operation = { op: string; path: string; value?: unknown };

export interface Report {
  servers: Health[];
  patch?: Operation[];
}

export interface Credential {
  id: string;
  name: string;
  type: string;
  bindings: { url?: string; bundle?: string; label?: string }[];
}

/** What a credential form needs to know. */
export interface Need {
  credentialType: string;
  serverUrl?: string;
  proposed?: boolean;
  headerName?: string;
  variables?: string[];
  candidates?: Credential[];
}

export interface PersonRequest extends Partial<Need> {
  id: string;
  agent: string;
  kind: 'credential' | 'question' | 'consent' | 'approval' | 'elicitation';
  status: 'pending' | 'answered' | 'declined';
  message: string;
  purpose?: string;
  createdAt: string;
  credentialId?: string;
  options?: { label: string; value: string; description?: string }[];
  allowMultiple?: boolean;
  server?: string;
  pageUrl?: string;
  schema?: object;
}

export interface Revision {
  id: string;
  at: string;
  actor: string;
  note?: string;
  undoes?: string;
  changes: { type: string; name?: string; path: string }[];
  diff: string;
}
