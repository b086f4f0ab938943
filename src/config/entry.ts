// The types of a server entry. `schema.ts` checks values against them.

/** What every entry may have. */
export type EntryBase = {
  /** Unique. It prefixes the tools. */
  name: string;
  description?: string;
  /** A credential's id. */
  credential?: string;
  /** Without it, every tool is visible. */
  toolFilter?: { mode: 'allow' | 'exclude'; tools: string[] };
  /** The tools that a person must approve on each call. */
  approval?: { mode: 'global' } | { mode: 'selected'; tools: string[] };
  metadata?: { nodeTypeName?: string; [key: string]: unknown };
  connectionTimeoutMs?: number;
};

export type RemoteEntry = EntryBase & {
  transport: 'streamableHttp' | 'sse';
  url: string;
  /** Follows from the credential's type when left out. */
  authentication?: string;
  /** Sent beside any credential. They cannot hold a secret. */
  headers?: Record<string, string>;
};

export type BundleEntry = EntryBase & { transport: 'bundle'; bundle: string };

export type StdioEntry = EntryBase & {
  transport: 'stdio';
  command: string;
  args?: string[];
  env?: Record<string, string>;
  /** Fills `${NAME}` in `args` as in `env`. */
  expand?: boolean;
  cwd?: string;
};

export type ServerEntry = RemoteEntry | BundleEntry | StdioEntry;

/** An entry as it may be written, with the defaults left out. */
export type ServerInput = { toolFilter?: { mode: 'allow' | 'exclude'; tools?: string[] } } & (
  | (Omit<RemoteEntry, 'toolFilter' | 'transport'> & { transport?: RemoteEntry['transport'] })
  | Omit<BundleEntry, 'toolFilter'>
  | Omit<StdioEntry, 'toolFilter'>
);

export function isRemote(entry: ServerEntry): entry is RemoteEntry {
  return entry.transport === 'streamableHttp' || entry.transport === 'sse';
}

export function onSameOrigin(a: ServerEntry, b: ServerEntry | undefined): boolean {
  if (!b || !isRemote(a) || !isRemote(b)) return false;
  return new URL(a.url).origin === new URL(b.url).origin;
}
