// The policy's lists of allowed and denied servers, compiled once into functions.

import { bundleAt } from '../../config/identity.js';
import type { Policy, ServerAddress, ServerMatcher } from '../../context/policy.js';
import { parseHttpUrl } from '../../system/fetch.js';
import { compileAllowedUrl, compileDeniedUrl } from './url-pattern.js';

/** Gives the reason to refuse a server, as the end of a sentence, or nothing if there is none. */
type ServerCheck = (server: ServerAddress, byName: boolean) => string | undefined;

// No reason repeats a URL or a command, since either may hold a secret.
const DENIED = 'is denied by the policy';
const NOT_ALLOWED = 'is not among those that the policy allows';
const NAME_NOT_TRUSTED = `${NOT_ALLOWED}: a name admits only a server that the operator wrote`;
const NAME_OUTRANKED = `${NOT_ALLOWED}: a name does not count once the list has`;

interface Entries {
  urls: string[];
  commands: Set<string>;
  names: Set<string>;
  bundles: Set<string>;
}

/** JSON keeps the words apart, so that `["a b"]` differs from `["a", "b"]`. */
const commandKey = (words: readonly string[]) => JSON.stringify(words);
const lowerCased = (texts: Set<string>) => new Set([...texts].map((text) => text.toLowerCase()));

function groupByKind(list: readonly ServerMatcher[]): Entries {
  const entries: Entries = { urls: [], commands: new Set(), names: new Set(), bundles: new Set() };
  for (const matcher of list) {
    if ('serverUrl' in matcher) entries.urls.push(matcher.serverUrl);
    if ('serverCommand' in matcher) entries.commands.add(commandKey(matcher.serverCommand));
    if ('serverName' in matcher) entries.names.add(matcher.serverName);
    if ('bundle' in matcher) entries.bundles.add(matcher.bundle);
  }
  return entries;
}

function compileDeniedAddresses({ urls, bundles }: Entries): (url: string) => boolean {
  if (urls.length === 0 && bundles.size === 0) return () => false;
  const tests = urls.map(compileDeniedUrl);
  const deniedBundles = lowerCased(bundles);

  return (text) => {
    const url = parseHttpUrl(text);
    // Nothing can connect to it as it stands. A template is checked again once it is filled in.
    if (!url) return false;
    const bundle = bundleAt(url);
    if (bundle !== undefined && deniedBundles.has(bundle)) return true;
    return tests.some((matches) => matches(url));
  };
}

function compileDenyList(list: readonly ServerMatcher[]): (server: ServerAddress) => boolean {
  if (list.length === 0) return () => false;
  const entries = groupByKind(list);
  const deniesUrl = compileDeniedAddresses(entries);
  const names = lowerCased(entries.names);
  const bundles = lowerCased(entries.bundles);

  return ({ name, url, bundle, command, args = [] }) => {
    if (name !== undefined && names.has(name.toLowerCase())) return true;
    if (bundle !== undefined && bundles.has(bundle.toLowerCase())) return true;
    if (command !== undefined && entries.commands.has(commandKey([command, ...args]))) return true;
    return url !== undefined && deniesUrl(url);
  };
}

function compileAllowList(list: readonly ServerMatcher[] | undefined): ServerCheck {
  if (!list) return () => undefined;
  const { urls, commands, names, bundles } = groupByKind(list);
  const tests = urls.map(compileAllowedUrl);

  function allowsUrl(text: string): boolean {
    const url = parseHttpUrl(text);
    return url !== undefined && tests.some((matches) => matches(url));
  }

  /** One result for each address that the server has, with the kind of entry that can match it. */
  function checkAddresses({ url, bundle, command, args = [] }: ServerAddress) {
    const results: { kind: string; isListed: boolean }[] = [];
    if (url !== undefined) results.push({ kind: 'serverUrl', isListed: allowsUrl(url) });
    if (bundle !== undefined) results.push({ kind: 'bundle', isListed: bundles.has(bundle) });
    if (command !== undefined) {
      const isListed = commands.has(commandKey([command, ...args]));
      results.push({ kind: 'serverCommand', isListed });
    }
    return results;
  }

  const kindsInList = new Set(list.flatMap((matcher) => Object.keys(matcher)));
  return (server, byName) => {
    // Every address has to pass, or an allowed URL could carry a command in with it.
    const results = checkAddresses(server);
    const unlisted = results.filter(({ isListed }) => !isListed);
    if (results.length > 0 && unlisted.length === 0) return undefined;

    if (server.name === undefined || !names.has(server.name)) return NOT_ALLOWED;
    const stricter = unlisted.find(({ kind }) => kindsInList.has(kind));
    if (stricter) return `${NAME_OUTRANKED} ${stricter.kind} entries`;
    return byName ? undefined : NAME_NOT_TRUSTED;
  };
}

/** A denial wins. `byName` says whether the server's name may admit it; a name always denies. */
export function compileLists(policy: Policy): ServerCheck {
  const isDenied = compileDenyList(policy.deniedMcpServers ?? []);
  const checkAllowed = compileAllowList(policy.allowedMcpServers);
  return (server, byName) => (isDenied(server) ? DENIED : checkAllowed(server, byName));
}

/** Whether any of the policies denies a URL. Allow lists play no part. */
export function compileUrlDenials(policies: readonly Policy[]): (url: string) => boolean {
  const denied = policies.flatMap((policy) => policy.deniedMcpServers ?? []);
  return compileDeniedAddresses(groupByKind(denied));
}
