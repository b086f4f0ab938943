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
export const REFERENCE = /\$\{([A-Za-z_]\w*)(?::-([^}]*))?\}/g;

export const hasReference = (text: string): boolean => text.search(REFERENCE) >= 0;
