// Entries in a client's other scopes that win over the project's, so that ours is never started.

import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { Context } from '../context/context.js';
import type { CheckFinding } from '../policy/check.js';
import { ignore } from '../system/async.js';
import type { JsonObject } from '../system/json.js';
import { own } from '../system/json.js';
import { isInside, realPath } from '../system/paths.js';
import { quote, shellWords } from '../system/text.js';
import { clientNamed, placesHere, readClientFile } from './files.js';
import type { Places } from './formats/client.js';
import { mapOf } from './formats/common.js';
import { plainKey } from './formats/names.js';
import type { Project } from './project/project.js';
import type { SyncedFile } from './sync/sync.js';
import { isSyncedEntry } from './synced-entry.js';

interface Scope {
  file: string;
  /** The parts of the document that hold servers. Default: the document. */
  parts?(document: JsonObject): unknown[];
  remove?(name: string): string;
}

function systemFolder({ platform }: Places, name: string, linux: string, windows: string): string {
  if (platform === 'darwin') return `/Library/Application Support/${name}`;
  return platform === 'win32' ? windows : `/etc/${linux}`;
}

/** Claude Code files its local scope under the folder in which it ran, or that one's repository. */
function isFolderOf(root: string, folder: string): boolean {
  const real = realPath(folder);
  return isInside(root, real) || (isInside(real, root) && existsSync(join(real, '.git')));
}

/** In the other clients, the project's file wins. */
const SCOPES_ABOVE: Record<string, (places: Places) => Scope[]> = {
  'claude-code': (places) => [
    {
      file: join(places.env.CLAUDE_CONFIG_DIR ?? places.home, '.claude.json'),
      parts: ({ projects }) =>
        Object.entries(mapOf(projects))
          .filter(([folder]) => existsSync(folder) && isFolderOf(places.project, folder))
          .map(([, settings]) => settings),
      remove: (name) => shellWords(['claude', 'mcp', 'remove', '--scope', 'local', name]),
    },
    {
      file: join(
        systemFolder(places, 'ClaudeCode', 'claude-code', 'C:\\Program Files\\ClaudeCode'),
        'managed-mcp.json',
      ),
    },
  ],
  gemini(places) {
    const folder = systemFolder(places, 'GeminiCli', 'gemini-cli', 'C:\\ProgramData\\gemini-cli');
    return [{ file: places.env.GEMINI_CLI_SYSTEM_SETTINGS_PATH ?? join(folder, 'settings.json') }];
  },
  opencode: ({ project, env }) =>
    [project, join(project, '.opencode'), env.OPENCODE_CONFIG_DIR ?? []]
      .flat()
      .flatMap((folder) =>
        ['json', 'jsonc'].map((end) => ({ file: join(folder, `opencode.${end}`) })),
      ),
};

/** A finding for each of the synced servers that its client takes from somewhere else. */
export async function overridesOf(
  { limits }: Context,
  { root }: Project,
  synced: SyncedFile[],
): Promise<CheckFinding[]> {
  const places = { ...placesHere(), project: root };
  const findings: CheckFinding[] = [];
  for (const { client: id, file: ours = '', servers } of synced) {
    if (servers.length === 0) continue;
    const client = clientNamed(id);
    const names = servers
      .filter(({ status }) => status !== 'removed')
      .flatMap(({ name }) => [name, plainKey(undefined, name)]);
    for (const { file, parts, remove } of SCOPES_ABOVE[id]?.(places) ?? []) {
      if (file === resolve(ours) || !existsSync(file)) continue;
      // A history of many projects makes such a file larger than any config.
      const roomy = { ...limits, configBytes: Number.MAX_SAFE_INTEGER };
      // What the client cannot read overrides nothing.
      const document = (await readClientFile(file, client, roomy).catch(ignore)) ?? {};
      const theirs = (parts?.(document) ?? [document]).flatMap((part) =>
        client.read({ [client.container]: own(part, client.container) }, { beside: [], places }),
      );
      for (const server of theirs) {
        const { name, url, command } = server;
        if (!names.includes(name) || !(url ?? command) || isSyncedEntry(server)) continue;
        const fault = `${quote(name)} in ${file} overrides the entry in ${ours}`;
        const advice = remove ? `Run \`${remove(name)}\`.` : 'Remove it there.';
        const message = `${fault}, so no pin or rule holds for it in ${id}. ${advice}`;
        findings.push({ code: 'overridden_server', message });
      }
    }
  }
  return findings;
}
