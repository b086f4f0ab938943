import { existsSync, readFileSync, statSync } from 'node:fs';
import { type ConfigFile, configFile } from '../config/file.js';
import type { AgentConfig } from '../config/schema.js';
import type { Limits } from '../system/limits.js';

/** An agent file for a command that only reads. It is parsed once. */
export function agentFile(path: string, limits: Limits): ConfigFile {
  const file = configFile(path, { limits });
  let value: Promise<AgentConfig | null> | undefined;
  return { ...file, read: () => (value ??= file.read()) };
}

/** For a file that may not parse. Empty if it cannot be read as text at all. */
export function textOf(file: string, limits: Limits): string {
  try {
    if (statSync(file).size > limits.configBytes) return '';
    // Without its zero bytes, UTF-16 is readable enough to look for a word or count lines.
    return readFileSync(file, 'utf8').replaceAll('\0', '');
  } catch {
    return '';
  }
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
