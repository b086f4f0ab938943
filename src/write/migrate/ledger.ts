import { appendFile, open, truncate } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { isConfigFile } from '../../config/file.js';
import type { ConfigStore } from '../../config/store.js';
import { defineTable, type Scoped } from '../../store/records.js';
import { ignore } from '../../system/async.js';
import { decodeText } from '../../system/encoding.js';
import { invalidInput, PatchbayError } from '../../system/errors.js';
import { fileFailure, readIfPresent, syncFolder } from '../../system/files.js';
import { fingerprint, own, parseJsonOr } from '../../system/json.js';

/**
 * `started` is on disk before the config is swapped and `applied` follows it, so after a kill the
 * hashes tell whether the swap happened. `undone` takes back a run.
 */
export type LedgerEntry = { run: string } & (
  | { state: 'started'; migrations: string[]; before: string; after: string }
  | { state: 'applied'; migrations: string[] }
  | { state: 'undone' }
);

/** What has been done to one agent. */
export interface Ledger {
  entries: readonly LedgerEntry[];
  /**
   * Resolves once a `started` entry is durable. Others are written soon, and by `flush` at the
   * latest.
   */
  add(entry: LedgerEntry): Promise<void>;
}

const LEDGER_FILE = 'patchbay-ledger.jsonl';
const FORMAT = 1;

const stored = defineTable<LedgerEntry[]>('migration-ledger');

/** A later entry settles any `started` before it, and an undo drops its run. */
function withEntry(entries: readonly LedgerEntry[], entry: LedgerEntry): LedgerEntry[] {
  if (entry.state === 'undone') return entries.filter(({ run }) => run !== entry.run);
  return [...entries.filter(({ state }) => state !== 'started'), entry];
}

function parseLine(
  line: string,
  number: number,
  file: string,
): { agent: string; entry: LedgerEntry } {
  const value = parseJsonOr(line);
  if (own(value, 'format') !== FORMAT || typeof own(value, 'agent') !== 'string') {
    const isNewer = Number(own(value, 'format')) > FORMAT;
    const hint = isNewer
      ? 'Upgrade mcp-patchbay.'
      : 'After a merge conflict, keep the lines of both sides.';
    const message = `Line ${number} of ${file} is not a ledger entry of this release.`;
    throw new PatchbayError('unreadable_file', message, { hint });
  }
  const { format: _, agent, ...entry } = value as LedgerEntry & { format: number; agent: string };
  return { agent, entry };
}

function entriesByAgent(lines: string[], file: string): Map<string, readonly LedgerEntry[]> {
  const agents = new Map<string, readonly LedgerEntry[]>();
  // Thousands of agents have the same few histories, so each history is kept in memory once.
  const shared = new Map<string, LedgerEntry[]>();
  for (const [index, line] of lines.entries()) {
    if (!line.trim()) continue;
    const { agent, entry } = parseLine(line, index + 1, file);
    const entries = withEntry(agents.get(agent) ?? [], entry);
    const key = JSON.stringify(entries);
    if (!shared.has(key)) shared.set(key, entries);
    agents.set(agent, shared.get(key) ?? entries);
  }
  return agents;
}

/**
 * One line for each entry, for all the agents of a folder. Lines are only ever appended, so git can
 * merge them.
 */
async function openFolderLedger(file: string) {
  const bytes = await readIfPresent(file);
  const lines = bytes ? decodeText(bytes, file).text.split(/\r\n?|\n/) : [];
  const last = lines.at(-1) ?? '';
  // A kill can cut the last line short. Dropping it is safe, since a config is swapped only after
  // its `started` line is whole on disk.
  const torn = last.trim() !== '' && parseJsonOr(last) === undefined;
  const agents = entriesByAgent(torn ? lines.slice(0, -1) : lines, file);

  let waiting = '';
  let writing: Promise<void> = Promise.resolve();
  let next: Promise<void> | undefined;
  let untouched = true;
  async function write(): Promise<void> {
    const text = waiting;
    waiting = '';
    next = undefined;
    if (!text) return;
    if (untouched && torn) await truncate(file, (bytes?.length ?? 0) - Buffer.byteLength(last));
    else if (untouched && last) await appendFile(file, '\n');
    const handle = await open(file, 'a');
    try {
      await handle.writeFile(text);
      await handle.datasync();
    } finally {
      await handle.close();
    }
    if (untouched) await syncFolder(dirname(file));
    untouched = false;
  }
  /** Entries added during one write all go into the next, so they wait for the disk once. */
  function flush(): Promise<void> {
    next ??= writing
      .catch(ignore)
      .then(write)
      .catch((error) => Promise.reject(fileFailure('write', file, error)));
    writing = next;
    return next;
  }

  const of = (agent: string): Ledger => ({
    entries: agents.get(agent) ?? [],
    async add(entry) {
      waiting += `${JSON.stringify({ format: FORMAT, agent, ...entry })}\n`;
      if (entry.state === 'started') await flush();
    },
  });
  return { of, flush };
}

/** Ledgers for one run: beside the files for agents in files, and in the store for all others. */
export function openLedgers(where: Scoped): {
  of(config: ConfigStore): Promise<Ledger>;
  flush(): Promise<void>;
} {
  const folders = new Map<string, ReturnType<typeof openFolderLedger>>();
  return {
    async of(config) {
      if (isConfigFile(config)) {
        const file = join(dirname(config.id), LEDGER_FILE);
        const ledger = folders.get(file) ?? openFolderLedger(file);
        folders.set(file, ledger);
        return (await ledger).of(basename(config.id));
      }
      if (!config.id) {
        throw invalidInput(
          'This config has no id.',
          'Give it one, so that the ledger can tell it from others.',
        );
      }
      const id = fingerprint(config.id);
      const entries = (await stored(where).get(id))?.data ?? [];
      let held = entries;
      return {
        entries,
        async add(entry) {
          held = withEntry(held, entry);
          await stored(where).put(id, held);
        },
      };
    },
    async flush() {
      for (const ledger of folders.values()) await (await ledger.catch(ignore))?.flush();
    },
  };
}
