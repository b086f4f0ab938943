import { readProject } from '../clients/project/file.js';
import { failuresOf, type Synced, syncProject } from '../clients/sync/sync.js';
import { configFile } from '../config/file.js';
import type { Context } from '../context/context.js';
import { OPERATOR } from '../context/trust.js';
import type { Core } from '../core.js';
import type { Warning } from '../system/errors.js';
import { realPath } from '../system/paths.js';
import { toShownError } from '../system/report.js';
import { errorColors, safe } from './output.js';
import { showNotes } from './show-sync.js';
import { explained, ON_TERMINAL } from './wording.js';

function describe({ files, notes }: Synced): string[] {
  const touched = new Set<string>();
  const lines = files.flatMap(({ file, status, cause, servers }) => {
    if (status !== 'written') return [];
    const changed = servers.filter((each) => !['current', 'failed'].includes(each.status));
    for (const { name } of changed) touched.add(name);
    const done = changed.map(({ name, status }) => `${status} ${name}`);
    if (cause === 'merge_markers') done.unshift('removed its merge markers');
    return [
      `Synced ${file}: ${done.join(', ')}.`,
      ...changed.flatMap(({ name, notes }) => notes.map((note) => `  ${name}: ${note}`)),
    ];
  });
  return [...lines.map(safe), ...showNotes(notes.filter(({ server }) => touched.has(server)))];
}

/** Syncs if the agent that was written is the project's first. The write stands whatever happens. */
export async function syncAfterWrite(
  core: Core,
  projectFile: string,
  written: Context,
): Promise<Warning[]> {
  let lines: string[] = [];
  let failures: { message: string }[];
  try {
    // Read anew, since `serve` and `mcp` outlast a change of it.
    const project = await readProject(projectFile);
    const [first] = project.agents;
    if (!first || project.clients.length === 0 || realPath(first) !== written.config.id) return [];
    const config = configFile(first, { limits: core.limits });
    const { scope, user } = written;
    const synced = await syncProject(core.contextFor({ config, scope, user }, OPERATOR), project);
    lines = describe(synced);
    failures = synced.files.flatMap(failuresOf);
  } catch (error) {
    const why = explained(toShownError(written, error, 'a sync'));
    failures = [{ message: `The clients' files were not synced. ${why}` }];
  }
  lines.push(
    ...failures.map(({ message }) => `${errorColors.yellow('warning:')} ${safe(message)}`),
  );
  // The log of `serve` is lines of JSON, and its caller gets the warnings.
  if (lines.length > 0 && written.front === ON_TERMINAL) console.error(lines.join('\n'));
  return failures.map(({ message }) => ({ code: 'sync_failed', message }));
}
