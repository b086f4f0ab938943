// A command has nothing else to do while it reads, and for thousands of small files synchronous
// reads take a fraction of the time.

import { existsSync, readFileSync, statSync } from 'node:fs';
import { parseDocument } from '../config/edit/document.js';
import { type ConfigFile, configFile } from '../config/file.js';
import type { AgentConfig } from '../config/schema.js';
import type { ConfigStore } from '../config/store.js';
import type { Lock } from '../policy/pins/lock.js';
import { lockFileOf, lockFromBytes, readLockFile } from '../policy/pins/lock-store.js';
import { decodeText } from '../system/encoding.js';
import type { Limits } from '../system/limits.js';

/** Gives nothing on any trouble. The usual reader then tries, and explains what is wrong. */
function tryToRead(file: string, mostBytes?: number): Buffer | undefined {
  try {
    return mostBytes !== undefined && statSync(file).size > mostBytes
      ? undefined
      : readFileSync(file);
  } catch {
    return undefined;
  }
}

/** An agent file for a command that only reads. It is parsed once. */
export function agentFile(path: string, limits: Limits): ConfigFile {
  const file = configFile(path, { limits });
  async function read(): Promise<AgentConfig | null> {
    const bytes = tryToRead(file.id, limits.configBytes);
    if (!bytes) return file.read();
    return (await parseDocument(decodeText(bytes, path).text, path, limits)).value;
  }
  let value: Promise<AgentConfig | null> | undefined;
  return { ...file, read: () => (value ??= read()) };
}

export async function lockBeside(config: ConfigStore): Promise<Lock | undefined> {
  const file = lockFileOf(config);
  const bytes = file && tryToRead(file);
  return bytes ? lockFromBytes(bytes, file) : readLockFile(config);
}

/** For a file that may not parse. Empty if it cannot be read as text at all. */
export function textOf(file: string, limits: Limits): string {
  const bytes = tryToRead(file, limits.configBytes);
  // Without its zero bytes, UTF-16 is readable enough to look for a word or count lines.
  return bytes?.toString().replaceAll('\0', '') ?? '';
}

/** A file has to have servers or a lock, or else be damaged in a way that may hide its servers. */
export async function mayBeAgent(file: ConfigFile, limits: Limits): Promise<boolean> {
  const hasServers = await file.read().then(
    (config) => config?.mcpServers !== undefined,
    () => {
      const text = textOf(file.id, limits);
      return text === '' || text.includes('mcpServers');
    },
  );
  return hasServers || existsSync(`${file.id}.lock`);
}
