import { dirname } from 'node:path';
import { findProject, projectFileFor } from '../clients/project/find.js';
import type { Project } from '../clients/project/project.js';
import { type Core, type CoreOptions, openCore } from '../core.js';
import { isInside, realPath } from '../system/paths.js';
import type { Workplace } from './cli.js';
import { type Given, savedBundles, toOptions } from './options.js';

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
        (await import('./auto-sync.js')).syncAfterWrite(core, project.file, context);
    }
    const core = openCore(options);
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
