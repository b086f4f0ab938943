import { accessSync, constants, statSync } from 'node:fs';
import { delimiter, join } from 'node:path';

const WINDOWS = process.platform === 'win32';

function isExecutableFile(file: string): boolean {
  try {
    accessSync(file, constants.X_OK);
    return statSync(file).isFile();
  } catch {
    return false;
  }
}

/** The full path of a program on `PATH`. */
export function findProgram(name: string, path = process.env.PATH ?? ''): string | undefined {
  const endings = WINDOWS ? ['.exe', '.cmd', '.bat', ''] : [''];
  const folders = /[\\/]/.test(name) ? [''] : path.split(delimiter).filter(Boolean);
  const files = folders.flatMap((folder) => endings.map((ending) => join(folder, name + ending)));
  return files.find(isExecutableFile);
}
