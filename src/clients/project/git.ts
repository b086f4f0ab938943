// What git makes of a project's files. Without git or a repository, it tracks and ignores none.

import { dirname, resolve } from 'node:path';
import { within } from '../../system/async.js';
import { inheritedEnvironment } from '../../system/environment.js';
import { startProcess } from '../../system/process.js';

const PATIENCE_MS = 5000;

async function gitAffirms(question: string[], file: string): Promise<boolean> {
  const path = resolve(file);
  // The folder may be a stranger's. Its config could name a monitor, and Windows would run its git.exe.
  const args = ['-c', 'core.fsmonitor=', '-C', dirname(path), ...question, '--', path];
  const spec = {
    command: 'git',
    args,
    env: inheritedEnvironment(),
    cwd: dirname(process.execPath),
  };
  const git = await startProcess(spec).catch(() => undefined);
  if (!git) return false;
  await within(git.exited, PATIENCE_MS);
  await git.stop();
  return (await git.exited) === 0;
}

export const isTracked = (file: string): Promise<boolean> =>
  gitAffirms(['--literal-pathspecs', 'ls-files', '--error-unmatch'], file);

export const isIgnored = (file: string): Promise<boolean> =>
  gitAffirms(['check-ignore', '--quiet'], file);
