import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { PROJECT_FILE } from '../../config/file.js';
import { realPath } from '../../system/paths.js';
import type { Project } from './project.js';

export type { Project };

/**
 * The nearest project file. Only a git repository says how far up a folder's owner reaches, so
 * outside one nothing above the folder counts.
 */
export function projectFileFor(folder: string): string | undefined {
  const start = realPath(folder);
  let nearest: string | undefined;
  for (let at = start; ; at = dirname(at)) {
    const file = join(at, PROJECT_FILE);
    if (!nearest && existsSync(file)) nearest = file;
    if (nearest && at === start) return nearest;
    // In a worktree or a submodule, `.git` is a file.
    if (existsSync(join(at, '.git'))) return nearest;
    if (dirname(at) === at) return undefined;
  }
}

/** The project that a folder belongs to. Throws when its file cannot be used. */
export async function findProject(folder: string): Promise<Project | undefined> {
  const file = projectFileFor(folder);
  if (!file) return undefined;
  // Loaded only here, so that a command outside a project does not pay for it.
  const { readProject } = await import('./file.js');
  return readProject(file);
}
