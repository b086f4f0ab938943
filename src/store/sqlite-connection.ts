import { closeSync, mkdirSync, openSync, realpathSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import type Libsql from 'libsql';
import { codeOf } from '../system/errors.js';

// libsql aborts the process when given a boolean.
type Parameter = string | number | null;

export interface OpenDatabase {
  rows<T>(sql: string, parameters: Parameter[]): T[];
  run(sql: string, parameters: Parameter[]): void;
  exec(sql: string): void;
  /** One that is not `durable` survives the end of the process, but perhaps not a power cut. */
  transaction<T>(work: () => T, durable?: boolean): T;
}

// libsql frees a connection's descriptors only when its statements are garbage-collected, even
// after `close`. So all stores on one file share a connection, which ends when none refers to it.
const connections = new Map<string, WeakRef<OpenDatabase>>();

export function isLocked(error: unknown): boolean {
  return codeOf(error)?.startsWith('SQLITE_BUSY') ?? false;
}

function wrap(db: Libsql.Database): OpenDatabase {
  const statements = new Map<string, Libsql.Statement>();
  let syncing: boolean | undefined;
  function withStatement<T>(sql: string, work: (statement: Libsql.Statement) => T): T {
    const statement = statements.get(sql) ?? db.prepare(sql);
    statements.set(sql, statement);
    try {
      return work(statement);
    } catch (error) {
      // A statement that failed part-way repeats its error until it is prepared anew. But one that
      // met a lock stays active, and would hold a transaction open unless it is run again.
      if (!isLocked(error)) statements.delete(sql);
      throw error;
    }
  }
  return {
    rows: <T>(sql: string, parameters: Parameter[]) =>
      withStatement(sql, (statement) => statement.all(parameters) as T[]),
    run: (sql, parameters) => void withStatement(sql, (statement) => statement.run(parameters)),
    exec: (sql) => void db.exec(sql),
    transaction(work, durable = true) {
      if (syncing !== durable) db.exec(`pragma synchronous = ${durable ? 'full' : 'normal'}`);
      syncing = durable;
      db.exec('begin immediate');
      try {
        const result = work();
        db.exec('commit');
        return result;
      } catch (error) {
        if (db.inTransaction) db.exec('rollback');
        throw error;
      }
    },
  };
}

function createIfMissing(path: string): void {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  try {
    // Created here because SQLite would make the file readable by all. An existing file is not
    // opened, since closing it would drop the locks that this process holds on it.
    closeSync(openSync(path, 'wx', 0o600));
  } catch (error) {
    if (codeOf(error) !== 'EEXIST') throw error;
  }
}

/** Differs for a file that was deleted and made again, since the old one is still open. */
function identityOf(path: string): string {
  const { dev, ino } = statSync(path, { bigint: true });
  return `${dev} ${ino} ${realpathSync(path)}`;
}

/** For a long read, whose transaction the other users of the shared connection must not join. */
export async function separateConnectionTo(
  path: string,
): Promise<OpenDatabase & { close(): void }> {
  const { default: Database } = await import('libsql');
  const db = new Database(path, { timeout: 0 });
  return { ...wrap(db), close: () => void db.close() };
}

/** This process's connection to the file. It never waits for a lock, but throws `SQLITE_BUSY`. */
export async function connectionTo(path: string): Promise<OpenDatabase> {
  const { default: Database } = await import('libsql');
  if (path === ':memory:') return wrap(new Database(path));
  createIfMissing(path);
  const identity = identityOf(path);
  const shared = connections.get(identity)?.deref();
  if (shared) return shared;

  for (const [other, reference] of connections) {
    if (!reference.deref()) connections.delete(other);
  }
  const connection = wrap(new Database(path, { timeout: 0 }));
  connections.set(identity, new WeakRef(connection));
  return connection;
}
