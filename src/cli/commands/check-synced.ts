import { failuresOf, syncProject } from '../../clients/sync/sync.js';
import type { Context } from '../../context.js';
import type { Project } from '../../project/project.js';
import type { CheckFinding } from '../../write/check.js';

/** A finding for each of the project's client files that `sync` would change, or cannot. */
export async function staleFiles(context: Context, project: Project): Promise<CheckFinding[]> {
  const { files } = await syncProject(context, project, { dryRun: true });
  return files.flatMap((each) => {
    const message = `${each.file} is out of date. Run \`patchbay sync\`.`;
    return [
      ...(each.status === 'stale' ? [{ code: 'out_of_sync', message }] : []),
      ...failuresOf(each).map((failure) => ({ code: 'sync_failed', ...failure })),
    ];
  });
}
