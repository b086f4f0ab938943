import type { Ejection, Leaving } from '../../clients/eject.js';
import { planEject } from '../../clients/eject.js';
import { overridesOf } from '../../clients/overrides.js';
import { readProject } from '../../clients/project/file.js';
import type { Project } from '../../clients/project/project.js';
import { reviewProject } from '../../clients/review.js';
import type { SyncedServer } from '../../clients/sync/edit-servers.js';
import { withShortLaunchers } from '../../clients/sync/launcher.js';
import { readRecord } from '../../clients/sync/record.js';
import type { Synced, SyncedFile } from '../../clients/sync/sync.js';
import { failuresOf, type SyncOptions, syncProject } from '../../clients/sync/sync.js';
import { configFile, SYNCED_FILE } from '../../config/file.js';
import type { Context } from '../../context/context.js';
import { OPERATOR } from '../../context/trust.js';
import type { Core } from '../../core.js';
import type { CheckFinding } from '../../policy/check.js';
import type { Warning } from '../../system/errors.js';
import { invalidInput } from '../../system/errors.js';
import { realPath } from '../../system/paths.js';
import { toShownError } from '../../system/report.js';
import { getRevision, listRevisions } from '../../write/history.js';
import type { Cli } from '../cli.js';
import { usageError } from '../cli.js';
import { colorDiff, colors, errorColors, safe, showWarnings } from '../output.js';
import { explained, ON_TERMINAL } from '../wording.js';

export async function syncWith(cli: Cli, project: Project, options: SyncOptions): Promise<Synced> {
  const [first] = project.agents;
  if (!first) throw invalidInput(`${project.file} lists no agent.`, 'Run `patchbay init`.');
  const context = await cli.contextOf(configFile(first, { limits: cli.core.limits }));
  return syncProject(context, project, options);
}

export async function sync(
  cli: Cli<{ dryRun?: boolean; outside?: boolean; replace?: string[] }>,
): Promise<void> {
  const { project, flags } = cli;
  if (flags.agent) throw usageError("A project's agents are files.", 'Leave out --agent.');
  if (!project) throw invalidInput('This folder is in no project.', 'Run `patchbay init`.');
  if (project.clients.length === 0) {
    throw invalidInput(
      `${project.file} lists no clients.`,
      'Name them, as in `patchbay init --client claude-code,cursor`.',
    );
  }
  const { dryRun, outside, replace = [] } = flags;
  const replaces = () => new Map(replace.map((name) => [name, name]));
  const result = await syncWith(cli, project, { dryRun, outside, replaces });
  const context = await cli.contextOf(configFile(project.agents[0] ?? '', cli.core));
  const warnings = [
    ...(await reviewProject(context, project, result.files)),
    ...(await overridesOf(context, project, result.files)),
  ].map(({ code, message }) => ({ code, message }));
  cli.print({ ...result, warnings }, () => [...showSynced(result), ...showWarnings(warnings)]);
}

function describe({ files }: Synced): string[] {
  const lines = files.flatMap(({ file, status, cause, servers }) => {
    if (status !== 'written') return [];
    const changed = servers.filter((each) => !['current', 'failed'].includes(each.status));
    const done = changed.map(({ name, status }) => `${status} ${name}`);
    if (cause === 'merge_markers') done.unshift('removed its merge markers');
    return [
      `Synced ${file}: ${done.join(', ')}.`,
      ...changed.flatMap(({ name, notes }) => notes.map((note) => `  ${name}: ${note}`)),
    ];
  });
  return lines.map(safe);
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
    const context = core.contextFor({ config, scope, user }, OPERATOR);
    const given = await planEject(context, project, await unimported(context));
    for (const plan of given) await plan.write();
    const synced = await syncProject(context, project);
    lines = [...showEjected(given), ...describe(synced)];
    failures = synced.files.flatMap(failuresOf);
  } catch (error) {
    const why = explained(toShownError(written, error, 'a sync'));
    failures = [{ message: `The clients' files were not synced. ${why}` }];
  }
  lines.push(...showWarnings(failures, errorColors));
  // The log of `serve` is lines of JSON, and its caller gets the warnings.
  if (lines.length > 0 && written.front === ON_TERMINAL) console.error(lines.join('\n'));
  return failures.map(({ message }) => ({ code: 'sync_failed', message }));
}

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
export async function checkClients(context: Context, project: Project): Promise<CheckFinding[]> {
  if (project.clients.length === 0) return reviewProject(context, project, []);
  const { files } = await syncProject(context, project, { dryRun: true });
  const { hasMarkers } = await readRecord(project.root);
  return [
    ...files.flatMap((each): CheckFinding[] => [
      ...(each.status === 'stale' ? [outOfSync(each.file, each.cause)] : []),
      ...failuresOf(each).map((failure) => ({ code: 'sync_failed' as const, ...failure })),
    ]),
    ...(hasMarkers ? [outOfSync(SYNCED_FILE, 'merge_markers')] : []),
    ...(await reviewProject(context, project, files)),
    ...(await overridesOf(context, project, files)),
  ];
}

const VIA = { patchbay: ', through patchbay', direct: ', direct' };
const FILE_STATUS = {
  written: 'written',
  stale: 'would be written',
  current: 'up to date',
  skipped: 'skipped',
  failed: 'failed',
};

function showEntry({ name, via, ...outcome }: SyncedServer): string[] {
  return showServer({ ...outcome, name: via ? name + VIA[via] : name }).map((line) => `  ${line}`);
}

function showFile({ client, file, status, reason, cause, servers, diff }: SyncedFile): string[] {
  // What a replaced entry held is nowhere else to be seen.
  const showsDiff = status === 'stale' || servers.some((each) => each.status === 'replaced');
  return [
    `${colors.bold(safe(file ? `${file} (${client})` : client))}: ${FILE_STATUS[status]}`,
    ...(reason ? [`  ${safe(reason)}`] : []),
    ...(cause === 'merge_markers' ? ['  Its merge markers were only around what sync wrote.'] : []),
    ...servers.flatMap(showEntry),
    ...(showsDiff && diff ? [colorDiff(withShortLaunchers(diff))] : []),
  ];
}

export const showSynced = ({ files }: Synced): string[] => files.flatMap(showFile);

interface Outcome {
  name: string;
  status: string;
  reason?: string;
  notes: string[];
}

const STATUS_COLORS: Record<string, (text: string) => string> = {
  failed: colors.red,
  skipped: colors.yellow,
};

/** What became of one server in an import, an export or a sync. */
export function showServer({ name, status, reason, notes }: Outcome): string[] {
  const paint = STATUS_COLORS[status] ?? colors.green;
  return [
    `${paint(status.padEnd(8))}  ${safe(name)}`,
    ...[reason ?? [], notes].flat().map((line) => `          ${safe(line)}`),
  ];
}

export function showEjected(plans: Ejection[]): string[] {
  return plans.flatMap(({ file, servers }) => [
    colors.bold(safe(file)),
    ...servers.flatMap(({ lost, notes, ...server }) => {
      const losses = lost.length > 0 ? [`This client cannot hold its ${lost.join(' and ')}.`] : [];
      return showServer({ ...server, notes: [...losses, ...notes] }).map((line) => `  ${line}`);
    }),
  ]);
}

/** The servers that the last write took away, if it undid an import. */
async function unimported(context: Context): Promise<Leaving[]> {
  const [last] = await listRevisions(context, { limit: 1 });
  if (!last?.undoes || (await getRevision(context, last.undoes))?.note !== 'import') return [];
  return last.changes.flatMap(({ type, name }) => (type === 'removed' && name ? { name } : []));
}
