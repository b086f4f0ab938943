import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Project } from '../clients/project/project.js';
import type { Policy } from '../context/policy.js';
import type { CoreOptions } from '../core.js';
import type { ClientCertificate } from '../system/guard.js';
import { isInside, realPath } from '../system/paths.js';
import type { CommonFlags } from './cli.js';
import type { Settings } from './settings.js';
import { ON_TERMINAL } from './wording.js';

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
export function savedBundles({ bundles = [], bundlesFor }: Settings, folder: string): string[] {
  const chosen = bundlesFor?.[folder]?.filter((path) => bundles.includes(path));
  const beside = bundles.filter((path) => isInside(folder, realPath(path)));
  return unique(chosen, beside, bundles);
}

/** The options for the agents in a folder. In a project, no saved bundle folder counts. */
export function toOptions(
  { flags, settings, policies, clientCertificates }: Given,
  folder: string,
  project: Project | undefined,
): CoreOptions {
  // Git keeps no empty folder, so a clone may lack one.
  const bundles = project ? project.bundles.filter(existsSync) : savedBundles(settings, folder);
  return {
    front: ON_TERMINAL,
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
