import type { ServerEntry } from '../config/entry.js';
import { isRemote } from '../config/entry.js';
import { targetKey } from '../config/identity.js';
import { isTemplate, readableTemplate } from '../config/url-template.js';
import type { Binding, CredentialInfo } from '../context/credential.js';
import { invalidInput } from '../system/errors.js';
import { parseHttpUrl, showUrl } from '../system/fetch.js';
import { holdsMask, maskSecrets } from '../system/mask.js';
import { cleanText } from '../system/text.js';

/** A template's query counts too, since it says where the values go. */
function boundPart(url: string): string {
  return isTemplate(url) ? readableTemplate(showUrl(url) + new URL(url).search) : showUrl(url);
}

export function urlBinding(url: string): { url: string } {
  if (parseHttpUrl(url)) return { url: boundPart(url) };
  throw invalidInput(
    "The server's URL is not an http(s) URL.",
    'Give it in full, as in https://host/mcp.',
  );
}

export function bindingOf(entry: ServerEntry): Binding {
  if (isRemote(entry)) return urlBinding(entry.url);
  if (entry.transport === 'bundle') return { bundle: entry.bundle };
  return { command: targetKey(entry), label: entry.name };
}

// Ignores a trailing slash, since servers redirect between `/mcp` and `/mcp/`.
export function identityOf(binding: Binding): string {
  if ('url' in binding) {
    return `url ${parseHttpUrl(binding.url) && boundPart(binding.url).replace(/\/$/, '')}`;
  }
  return 'bundle' in binding ? `bundle ${binding.bundle}` : `command ${binding.command}`;
}

export function isBound({ bindings }: CredentialInfo, target: Binding): boolean {
  return bindings.some((binding) => identityOf(binding) === identityOf(target));
}

/** The server that a credential was first bound to, if it is a remote one. */
export function serverUrlOf({ bindings }: CredentialInfo): string | undefined {
  return bindings.find((binding) => 'url' in binding)?.url;
}

export function sharesOrigin({ bindings }: CredentialInfo, target: Binding): boolean {
  const origin = (binding: Binding): string | undefined =>
    'url' in binding ? parseHttpUrl(binding.url)?.origin : undefined;
  return 'url' in target && bindings.some((binding) => origin(binding) === origin(target));
}

/**
 * The URL that was meant. A key in a path is masked wherever it is shown, and such an address comes
 * back from a model that read the config, or from a person who followed a hint.
 */
export function unmaskedUrl(url: string, known: readonly Binding[]): string {
  if (!parseHttpUrl(url) || !holdsMask(boundPart(url))) return url;
  const isShownSo = (each: string): boolean =>
    identityOf({ url: maskSecrets(each) }) === identityOf({ url });
  const urls = known.flatMap((binding) => ('url' in binding ? binding.url : []));
  const [meant, ...others] = new Set(urls.filter(isShownSo));
  if (meant && others.length === 0) return meant;
  throw invalidInput(
    'The URL holds a masked value, and does not tell which server is meant.',
    "Give it in full, or give the id of the server's credential.",
  );
}

/** For a front to give out: without a key that stands in a bound URL's path. */
export function withMaskedBindings<Info extends CredentialInfo>(info: Info): Info {
  const masked = (binding: Binding): Binding =>
    'url' in binding ? { url: maskSecrets(binding.url) } : binding;
  return { ...info, bindings: info.bindings.map(masked) };
}

export function showBinding(binding: Binding): string {
  if ('url' in binding) return cleanText(maskSecrets(binding.url), 200);
  return 'bundle' in binding
    ? `the bundle ${binding.bundle}`
    : `the command of ${binding.label ?? 'a stdio server'}`;
}
