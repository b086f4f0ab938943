import type { Project } from '../../clients/project/project.js';
import { readRecord } from '../../clients/sync/record.js';
import { bypassesOf, failuresOf, syncProject } from '../../clients/sync/sync.js';
import { SYNCED_FILE } from '../../config/file.js';
import type { Context } from '../../context/context.js';
import type { CheckFinding } from '../../policy/check.js';

const FAULTS = {
  changed: 'is out of date',
  missing: 'is missing',
  merge_markers: 'has merge markers',
};

function outOfSync(file = '', cause: keyof typeof FAULTS = 'changed'): CheckFinding {
  return {
    code: 'out_of_sync',
    message: `${file} ${FAULTS[cause]}. Run \`patchbay sync\`.`,
  };
}

/** What `sync` would change in the project's client files, what it cannot, and what it leaves. */
export async function staleFiles(context: Context, project: Project): Promise<CheckFinding[]> {
  const { files } = await syncProject(context, project, { dryRun: true });
  const findings = files.flatMap((each): CheckFinding[] => [
    ...(each.status === 'stale' ? [outOfSync(each.file, each.cause)] : []),
    ...failuresOf(each).map((failure) => ({ code: 'sync_failed' as const, ...failure })),
    ...bypassesOf(each).map((bypass) => ({
      code: 'unmanaged_server' as const,
      ...bypass,
      warning: true as const,
    })),
  ]);
  const { hasMarkers } = await readRecord(project.root);
  return hasMarkers ? [...findings, outOfSync(SYNCED_FILE, 'merge_markers')] : findings;
}
