export interface RecordKey {
  scope: string;
  kind: string;
  id: string;
}

export interface StoredRecord {
  id: string;
  value: string;
  /** Opaque, and different after every write. */
  version: string;
}

export interface RecordWrite extends RecordKey {
  /** `null` deletes the record. */
  value: string | null;
  /**
   * The version that the record must have; `null` when it must not exist. Unconditional when left
   * out.
   */
  ifVersion?: string | null;
  /** Milliseconds since 1970, after which the record counts as deleted. */
  expiresAt?: number;
}

export interface DumpedRecord extends RecordKey {
  value: string;
  expiresAt?: number;
}

export interface RecordQuery {
  prefix?: string;
  /** Only ids past this one, in the order asked for. */
  after?: string;
  limit?: number;
  descending?: boolean;
}

/**
 * Text records under a three-part key. Everything that patchbay keeps goes through the five
 * calls that are required.
 */
export interface Store {
  get(key: RecordKey): Promise<StoredRecord | undefined>;
  /** In the order of the ids' bytes. */
  list(scope: string, kind: string, query?: RecordQuery): Promise<StoredRecord[]>;
  /** Applies all the writes and returns true, or none of them when an `ifVersion` does not hold. */
  commit(writes: readonly RecordWrite[]): Promise<boolean>;
  /** The scopes that have a record of this kind. */
  scopes(kind: string): Promise<string[]>;
  close(): Promise<void>;
  /** Every record as it was at one moment, whatever is written meanwhile. */
  dump?(): AsyncIterable<DumpedRecord>;
  /** Frees the space of deleted records. */
  shrink?(): Promise<void>;
}

/** The scope of records that belong to no tenant. No tenant can have this name. */
export const SYSTEM_SCOPE = '';

/** The order in which a store lists ids. */
export function compareBytes(a: string, b: string): number {
  return Buffer.compare(Buffer.from(a), Buffer.from(b));
}

/** The scope of a caller that names none. */
export const DEFAULT_SCOPE = 'default';
