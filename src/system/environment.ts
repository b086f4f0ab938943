import { delimiter, isAbsolute } from 'node:path';

export type Environment = Record<string, string>;

// What programs need to start and find their files, on any platform. None of it is secret.
const BASIC = (
  'PATH HOME USER LOGNAME SHELL TERM TMPDIR TMP TEMP LANG LC_ALL LC_CTYPE TZ ' +
  'APPDATA LOCALAPPDATA COMSPEC HOMEDRIVE HOMEPATH PATHEXT PROGRAMFILES ' +
  'SYSTEMDRIVE SYSTEMROOT USERNAME USERPROFILE'
).split(' ');

// How this machine reaches the network. Without these, a server would fail behind a proxy, or
// look up a private package's name in a public registry.
const ADDRESSES = [
  /^((https?|all|no)_proxy|NODE_USE_ENV_PROXY|NODE_USE_SYSTEM_CA|UV_NATIVE_TLS)$/i,
  /^npm_config_((@[\w.-]+:)?registry|(https_)?proxy|noproxy)$/i,
  /^(YARN_NPM_REGISTRY_SERVER|(YARN|BUN_CONFIG|COREPACK_NPM)_REGISTRY)$/i,
  /^((PIP|UV)_(EXTRA_)?INDEX_URL|UV_(DEFAULT_)?INDEX|PIP_PROXY)$/i,
  /^GO((NO)?PROXY|(NO)?SUMDB|PRIVATE)$/i,
];
const CERTIFICATES =
  /^(SSL_CERT_(FILE|DIR)|NODE_EXTRA_CA_CERTS|\w+_CA_BUNDLE|npm_config_cafile|PIP_CERT|DENO_CERT|GIT_SSL_CAINFO)$/i;
// A variable may list several addresses, and a proxy's may have no scheme.
const LOGIN = /(?<=^|\s|:\/\/)[^\s/]*@/g;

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

/** The variables of this process whose names match one of the patterns. */
export function matchingEnvironment(patterns: readonly RegExp[]): Environment {
  const names = Object.keys(process.env);
  return pickEnvironment(names.filter((name) => patterns.some((each) => each.test(name))));
}

/** The files and folders that this machine's settings name as holding trusted certificates. */
export function certificateFiles(): string[] {
  const paths = Object.values(matchingEnvironment([CERTIFICATES]));
  return paths.flatMap((path) => path.split(delimiter)).filter((path) => isAbsolute(path));
}

/** The settings for proxies and package registries as they are, with any login in them. */
export function addressSettings(): Environment {
  return matchingEnvironment(ADDRESSES);
}

/**
 * What every script and server gets, with the `named` variables over it. An address comes without
 * its login. One that is named in another case is left out, since programs read either spelling.
 */
export function minimalEnvironment(named: Environment = {}): Environment {
  const given = new Set(Object.keys(named).map((name) => name.toUpperCase()));
  const addresses = Object.entries(addressSettings())
    .filter(([name]) => !given.has(name.toUpperCase()))
    .map(([name, value]) => [name, value.replace(LOGIN, '')]);
  return {
    ...pickEnvironment(BASIC),
    ...matchingEnvironment([CERTIFICATES]),
    ...Object.fromEntries(addresses),
    ...named,
  };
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
