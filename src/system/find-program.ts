import { which } from './inlined/programs.js';

/** The full path of a program on `PATH`. */
export function findProgram(name: string, path = process.env.PATH): string | undefined {
  const found = which.sync(name, { path, all: true, nothrow: true });
  // An empty entry of `PATH` gives the bare name of a file in this folder, which may be a clone's.
  return found?.find((file) => /[\\/]/.test(file));
}
