/** Whether a client's entry starts `patchbay run`. Importing it would make patchbay call itself. */
export function isSyncedEntry({
  command = '',
  args = [],
}: {
  command?: string;
  args?: string[];
}): boolean {
  return args.includes('run') && [command, ...args].some((word) => word.includes('patchbay'));
}
