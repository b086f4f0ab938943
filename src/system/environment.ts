export type Environment = Record<string, string>;

// What programs need to start and find their files, on any platform. None of it is secret.
const BASIC = (
  'PATH HOME USER LOGNAME SHELL TERM TMPDIR TMP TEMP LANG LC_ALL LC_CTYPE TZ ' +
  'APPDATA LOCALAPPDATA COMSPEC HOMEDRIVE HOMEPATH PATHEXT PROGRAMFILES ' +
  'SYSTEMDRIVE SYSTEMROOT USERNAME USERPROFILE'
).split(' ');

/**
 * Our own variables hold the vault's key and the REST token, so no child and no config may read
 * them.
 */
export function isOwnVariable(name: string): boolean {
  return name.toUpperCase().startsWith('PATCHBAY_');
}

/** The named variables of this process, less our own. */
export function pickEnvironment(names: readonly string[]): Environment {
  const picked: Environment = {};
  for (const name of names) {
    const value = process.env[name];
    if (typeof value === 'string' && !isOwnVariable(name)) picked[name] = value;
  }
  return picked;
}

export function minimalEnvironment(): Environment {
  return pickEnvironment(BASIC);
}

export function inheritedEnvironment(): Environment {
  return pickEnvironment(Object.keys(process.env));
}

/** `${NAME}` or `${NAME:-default}`, as an entry's `env` may hold it. */
const REFERENCE = /\$\{([A-Za-z_]\w*)(?::-([^}]*))?\}/g;

/** No reference ends later. Past it, each `${NAME:-` would search the rest of the text in vain. */
const endOfReferences = (text: string): number => text.lastIndexOf('}') + 1;

export function hasReference(text: string): boolean {
  return text.slice(0, endOfReferences(text)).search(REFERENCE) >= 0;
}

export function replaceReferences(
  text: string,
  replace: (whole: string, name: string, fallback: string | undefined) => string,
): string {
  const end = endOfReferences(text);
  return text.slice(0, end).replace(REFERENCE, replace) + text.slice(end);
}
