import { dirname, resolve } from 'node:path';
import { findBundles } from '../../bundles/find.js';
import { addToProject, pathInProject } from '../../clients/project/file.js';
import type { ServerEntry } from '../../config/entry.js';
import { isRemote } from '../../config/entry.js';
import { isListed } from '../../system/guard.js';
import { realPath } from '../../system/paths.js';
import type { Cli } from '../cli.js';
import { changeSettings } from '../settings.js';
import type { Candidate } from './add-candidate.js';

/** The flags without which later commands could not use an entry. */
export type Needed = Record<'bundles' | 'catalogs' | 'allowHosts', string[]>;

/** Throws in a project for a path that it cannot hold, so call it before anything starts. */
export function neededFor(cli: Cli, entry: ServerEntry, { source }: Candidate): Needed {
  const { bundles = [], catalog = [], allowHost = [] } = cli.flags;
  const holdsIt = (folder: string): boolean =>
    entry.transport === 'bundle' && findBundles(folder).some(({ name }) => name === entry.bundle);
  const listsIt = (file: string): boolean =>
    Boolean(source?.startsWith('catalog:') && file.endsWith(source.slice('catalog:'.length)));
  const needed = {
    bundles: bundles.filter(holdsIt).map((folder) => resolve(folder)),
    catalogs: catalog.map((file) => resolve(file)).filter(listsIt),
    allowHosts: allowHost.filter((host) => isRemote(entry) && isListed(new URL(entry.url), [host])),
  };
  if (cli.project) {
    for (const path of [...needed.bundles, ...needed.catalogs]) {
      pathInProject(cli.project.root, path);
    }
  }
  return needed;
}

async function saveInSettings(cli: Cli, key: keyof Needed, values: string[]): Promise<void> {
  const folder = dirname(realPath(cli.flags.config));
  await changeSettings(cli.core.home, (saved) => {
    const next = { ...saved, [key]: [...new Set([...(saved[key] ?? []), ...values])] };
    if (key !== 'bundles') return next;
    // Another folder's agents may have a bundle of the same name.
    const own = [...new Set([...values, ...(saved.bundlesFor?.[folder] ?? [])])];
    return { ...next, bundlesFor: { ...saved.bundlesFor, [folder]: own } };
  });
  if (!cli.flags.json) cli.note(`Saved in the settings: ${key} ${values.join(', ')}`);
}

export async function saveNeeded(cli: Cli, needed: Needed): Promise<void> {
  const { project } = cli;
  for (const [key, values] of Object.entries(needed) as [keyof Needed, string[]][]) {
    if (values.length === 0) continue;
    // What may be reached is for each home to say, and never for a clone.
    if (!project || key === 'allowHosts') {
      await saveInSettings(cli, key, values);
      continue;
    }
    await addToProject(project.file, { [key]: values });
    const paths = values.map((path) => pathInProject(project.root, path));
    if (!cli.flags.json) cli.note(`Saved in patchbay.json: ${key} ${paths.join(', ')}`);
  }
}
