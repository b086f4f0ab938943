import { existsSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { findProject, projectFileFor } from '../clients/project/find.js';
import type { Project } from '../clients/project/project.js';
import type { Policy } from '../context/policy.js';
import type { CoreOptions } from '../core.js';
import { type Core, openCore } from '../core.js';
import { anchoredAt } from '../policy/operator/active.js';
import { STORING_TRAIL } from '../store/audit/recorder.js';
import { readText } from '../system/encoding.js';
import { PatchbayError } from '../system/errors.js';
import type { PatchbayEvent } from '../system/events.js';
import type { ClientCertificate } from '../system/guard.js';
import { own } from '../system/json.js';
import { DEFAULT_LIMITS } from '../system/limits.js';
import { isInside, realPath } from '../system/paths.js';
import type { CommonFlags, Workplace } from './cli.js';
import { storingNothing } from './dry-run.js';
import { errorColors, showWarnings } from './output.js';
import type { Settings } from './settings.js';
import { explained, ON_TERMINAL } from './wording.js';

export interface Workplaces {
  /** What holds for the agents in a folder. */
  at(folder: string): Promise<Workplace>;
  /** What holds for an agent file, given by its real path. */
  ofAgent(file: string): Promise<Workplace>;
  close(): Promise<void>;
}

function remembered<Value>(cache: Map<string, Value>, key: string, make: () => Value): Value {
  const value = cache.get(key) ?? make();
  cache.set(key, value);
  return value;
}

/** One command may work on the agents of many projects. Each has a core, and all one store. */
export function openWorkplaces(
  given: Given,
  shared: Pick<CoreOptions, 'home' | 'store'>,
): Workplaces {
  const cores: Core[] = [];
  const byFolder = new Map<string, Promise<Workplace>>();
  const bySource = new Map<string, Promise<Workplace>>();

  function open(folder: string, project: Project | undefined): Workplace {
    const store = shared.store ?? cores[0]?.store;
    const options: CoreOptions = { ...toOptions(given, folder, project), home: shared.home, store };
    if (project) {
      options.afterWrite = async (context) =>
        (await import('./commands/sync.js')).syncAfterWrite(core, project.file, context);
    }
    const opened = openCore(options);
    const isDry = own(given.flags, 'dryRun') || own(given.flags, 'check');
    const core = isDry ? storingNothing(opened) : opened;
    cores.push(core);
    return { project, options, core };
  }

  function find(folder: string): Promise<Workplace> {
    const file = projectFileFor(folder);
    // Outside projects, folders differ only in the order of the saved bundles.
    const source = file ?? JSON.stringify(savedBundles(given.settings, folder));
    return remembered(bySource, source, async () =>
      open(folder, file ? await findProject(dirname(file)) : undefined),
    );
  }

  const at = (folder: string): Promise<Workplace> =>
    remembered(byFolder, folder, () => find(realPath(folder)));
  const workingFolder = realPath('.');

  async function ofAgent(file: string): Promise<Workplace> {
    const own = await at(dirname(file));
    if (own.project || !isInside(workingFolder, file)) return own;
    // Outside a repository nothing is found upward, but the project here still covers its folders.
    const here = await at(workingFolder);
    return here.project ? here : own;
  }

  return {
    at,
    ofAgent,
    async close() {
      // The first one owns the store, so it goes last.
      for (const core of cores.toReversed()) await core.close();
    },
  };
}

/** What holds for the whole command, whichever agent it works on. */
export interface Given {
  flags: CommonFlags;
  settings: Settings;
  /** Those of `--policy`. */
  policies: Policy[];
  /** That of `--client-cert`. It is added once the agent, and so the server's host, is known. */
  clientCertificates?: ClientCertificate[];
}

const unique = (...lists: (string[] | undefined)[]): string[] => [
  ...new Set(lists.flatMap((list) => list ?? [])),
];

const days = (text?: string): number | undefined => (text ? Number(text) : undefined);

const absolute = (paths: string[] = []): string[] => paths.map((path) => resolve(path));

/**
 * The saved bundle folders for the agents in `folder`. The first bundle of a name wins, so those
 * that were saved for these agents come first, and then those that lie beside them.
 */
function savedBundles({ bundles = [], bundlesFor }: Settings, folder: string): string[] {
  const chosen = bundlesFor?.[folder]?.filter((path) => bundles.includes(path));
  const beside = bundles.filter((path) => isInside(folder, realPath(path)));
  return unique(chosen, beside, bundles);
}

/** The trail is stored in the background, so no result tells of its failure. */
function warnOfLostTrail(event: PatchbayEvent): void {
  if (event.type !== 'error' || event.during !== STORING_TRAIL) return;
  const message = `The audit trail was not stored. ${explained(event.error)}`;
  console.error(showWarnings([{ message }], errorColors).join(''));
}

/** The options for the agents in a folder. In a project, no saved bundle folder counts. */
function toOptions(
  { flags, settings, policies, clientCertificates }: Given,
  folder: string,
  project: Project | undefined,
): CoreOptions {
  // Git keeps no empty folder, so a clone may lack one.
  const bundles = project ? project.bundles.filter(existsSync) : savedBundles(settings, folder);
  return {
    front: ON_TERMINAL,
    onEvent: warnOfLostTrail,
    project: project ?? null,
    policy: policies,
    sandboxCommand: settings.sandboxCommand,
    bundles: unique(absolute(flags.bundles), bundles),
    bundleEnv: unique(flags.bundleEnv, settings.bundleEnv),
    catalogs: unique(absolute(flags.catalog), project?.catalogs, settings.catalogs),
    network: {
      allowHosts: unique(flags.allowHost, settings.allowHosts),
      caFile: flags.caFile ?? settings.caFile,
      clientCertificates,
    },
    liveRegistry: flags.liveRegistry ?? settings.liveRegistry,
    audit: flags.audit ?? (settings.audit === undefined ? undefined : settings.audit !== 'off'),
    retention: { historyDays: days(settings.historyDays), auditDays: days(settings.auditDays) },
    healthChecks: flags.healthChecks,
    writablePaths: settings.writablePaths,
    limits: settings.limits,
    results: flags.compact === false ? 'full' : 'compact',
  };
}

/** Throws `policy_denied` for a file that cannot be used, so that the command does nothing. */
export async function readPolicyFile(file: string): Promise<Policy> {
  const { parseValue } = await import('../config/edit/document.js');
  const { parsePolicy } = await import('../policy/operator/schema.js');
  let value: unknown;
  try {
    value = await parseValue(await readText(file), file, DEFAULT_LIMITS);
  } catch (cause) {
    const message = `The policy could not be read, so it denies all. ${explained(cause)}`;
    throw new PatchbayError('policy_denied', message, { cause });
  }
  if (value === undefined) {
    const hint = 'For a policy that allows all, write {}.';
    throw new PatchbayError('policy_denied', `${file} is empty, so it denies all.`, { hint });
  }
  return anchoredAt(dirname(file), parsePolicy(value, `The policy in ${file}`));
}
