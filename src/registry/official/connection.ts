// Works out from a registry's record how to reach its server: by a URL, or by running a package.

import type { Listing } from '../../context/listing.js';
import { hasReference, replaceReferences } from '../../system/environment.js';
import { parseHttpUrl } from '../../system/fetch.js';
import { LOGIN_UNKNOWN, launchOf, packageNeeds, secretNeeds } from '../listing.js';
import {
  argumentWords,
  describeExamples,
  fill,
  fillUrl,
  nothingWanted,
  type Wanted,
} from './inputs.js';
import type { Input, Server } from './record-schema.js';

/** Headers that the transport sets itself. */
const TRANSPORT_HEADER = /^(accept|content-type)$/i;

const PUBLIC_REGISTRY =
  /^(registry\.npmjs\.(org|com)|(www\.)?pypi\.org|((index|registry-1)\.)?docker\.io|hub\.docker\.com)$/;

type Offered = Server['packages'][number];

/** Whether the publisher gave the final value, rather than a secret or a placeholder. */
const isFixed = ({ value, isSecret }: Input): boolean =>
  Boolean(value) && !isSecret && !/[{<$]/.test(value ?? '');

const isAuthorization = ({ name = '' }: Input): boolean => /^authorization$/i.test(name);

const namesOf = (inputs: Input[]): string[] => inputs.map(({ name }) => name ?? '');

/** The type of credential that can send a remote's headers. */
function credentialFor(declared: Input[]): Partial<Listing> {
  const usable = declared.filter(
    ({ name = '' }) => /^[\w-]+$/.test(name) && !TRANSPORT_HEADER.test(name),
  );
  const needed = usable.filter(
    (header) => header.isRequired || header.isSecret || isFixed(header) || isAuthorization(header),
  );
  const [first] = needed;
  if (!first) return { needs: [LOGIN_UNKNOWN] };

  const fixed = usable.filter(isFixed).map(({ name, value }) => `The header ${name}: ${value}.`);
  if (needed.length > 1 || fixed.length > 0) {
    return {
      credentialType: 'httpMultipleHeadersAuth',
      needs: [`The headers ${namesOf(needed).join(', ')}.`, ...fixed],
    };
  }
  const template = first.value ?? '';
  if (isAuthorization(first) && /^(bearer |\{|$)/i.test(template)) {
    return { credentialType: 'httpBearerAuth' };
  }
  // As in `Token {key}`, where the person has to type the first word too.
  const hasScheme = /^\w+ \{/.test(template);
  return {
    credentialType: 'httpHeaderAuth',
    headerName: first.name,
    needs: hasScheme ? [`Its value, in the form ${template}.`] : [],
  };
}

/** The record's hosted server, over streamable HTTP where there is a choice. */
export function remoteOf({ remotes }: Server): Partial<Listing> | undefined {
  const remote = remotes.find(({ type }) => type === 'streamable-http') ?? remotes[0];
  if (!remote) return undefined;
  const wanted = nothingWanted();
  const url = fillUrl(remote.url, remote.variables, wanted);
  const transport = remote.type === 'sse' ? 'sse' : 'streamableHttp';
  const byHeaders = credentialFor(remote.headers);
  const examples = describeExamples(wanted);
  const variables = [...wanted.secrets];
  if (variables.length === 0) {
    return { url, transport, ...byHeaders, needs: [...(byHeaders.needs ?? []), ...examples] };
  }
  const needs = [...secretNeeds(variables), ...examples];
  if (byHeaders.credentialType) {
    needs.push(
      `It also names the headers ${namesOf(remote.headers).join(', ')}. An entry has only one credential.`,
    );
  }
  return { url, transport, credentialType: 'environment', variables, needs };
}

function pinnedIdentifier({ registryType, identifier, version }: Offered): string {
  if (!version || version === 'latest' || !/^[\w.+-]+$/.test(version)) return identifier;
  if (registryType !== 'oci') return `${identifier}@${version}`;
  const hasTagOrDigest = /[:@]/.test(identifier);
  return hasTagOrDigest ? identifier : `${identifier}:${version}`;
}

/** How to fetch the package from its own registry. `undefined` if that has no usable address. */
function sourceOf(offered: Offered): { identifier: string; options: string[] } | undefined {
  const identifier = pinnedIdentifier(offered);
  if (!offered.registryBaseUrl) return { identifier, options: [] };
  const base = parseHttpUrl(offered.registryBaseUrl);
  // Falling back to the public registry would run whatever a stranger published under the name.
  if (!base || base.username || base.password) return undefined;
  if (PUBLIC_REGISTRY.test(base.host)) return { identifier, options: [] };
  const path = base.pathname.replace(/\/$/, '');
  if (offered.registryType === 'oci') {
    const namesHost = /^([^/]*[.:][^/]*|localhost)\//.test(identifier);
    return {
      identifier: namesHost ? identifier : `${base.host}${path}/${identifier}`,
      options: [],
    };
  }
  const options =
    offered.registryType === 'pypi'
      ? ['--index-url', base.origin + (path || '/simple')]
      : ['--registry', base.origin + path];
  return { identifier, options };
}

/** Whether the text holds a `${NAME}` that does not stand for one of the wanted secrets. */
function hasForeignReference(text: string, { secrets }: Wanted): boolean {
  return hasReference(replaceReferences(text, (whole, name) => (secrets.has(name) ? '' : whole)));
}

/** Sorts a package's variables by who gives the value: the publisher, a credential or the config. */
function environmentOf(declared: Input[], wanted: Wanted) {
  const env = new Map<string, string>();
  const secrets: string[] = [];
  const settings: string[] = [];
  const forms: string[] = [];
  for (const input of declared) {
    const { name = '', value = '', isSecret, isRequired } = input;
    if (!/^[A-Za-z_]\w*$/.test(name)) continue;
    const found = nothingWanted();
    const filled = fill(value, input, found);
    const isComplete = filled !== '' && !/[{<$]/.test(replaceReferences(filled, () => ''));
    const references = [...found.secrets];
    const isOnlySecret = references.length === 1 && filled === `\${${references[0]}}`;
    // A `${NAME}` of the publisher's own would read this computer's environment.
    const isOurs = !value.includes('${') && !hasForeignReference(filled, found);
    const isUsable = isComplete && isOurs && (references.length > 0 || !isSecret);
    if (isUsable && !isOnlySecret) {
      env.set(name, filled);
      for (const secret of references) wanted.secrets.add(secret);
      continue;
    }
    if (isSecret || references.length > 0) secrets.push(name);
    else if (isRequired || value) settings.push(name);
    if (/.\{|\}./.test(value)) forms.push(`${name} has the form ${value}.`);
  }
  return { env, secrets, settings, forms };
}

/** The first of the record's packages that we know how to start. */
export function packageOf({ packages }: Server): Partial<Listing> | undefined {
  for (const offered of packages) {
    const source = sourceOf(offered);
    if (!source) continue;
    const wanted = nothingWanted();
    const wordsOf = (inputs: Input[]): string[] =>
      inputs.flatMap((input) => argumentWords(input, wanted));
    const runtimeArgs = [...source.options, ...wordsOf(offered.runtimeArguments)];
    const args = wordsOf(offered.packageArguments);
    const expand = wanted.secrets.size > 0 || undefined;
    // With `expand`, a reference of the publisher's own would read this computer's environment.
    const isForeign = (word: string): boolean => hasForeignReference(word, wanted);
    if (expand && [...runtimeArgs, ...args].some(isForeign)) continue;
    const { env, secrets, settings, forms } = environmentOf(offered.environmentVariables, wanted);
    const launch = launchOf({
      registry: offered.registryType,
      identifier: source.identifier,
      runtimeArgs,
      args,
      variables: [...env.keys(), ...settings, ...secrets],
    });
    if (!launch) continue;

    const variables = [...new Set([...secrets, ...wanted.secrets])];
    const needs = packageNeeds(launch.args, variables, settings);
    return {
      transport: 'stdio',
      ...launch,
      expand,
      env: env.size > 0 ? Object.fromEntries(env) : undefined,
      credentialType: variables.length > 0 ? 'environment' : undefined,
      variables,
      needs: [...needs, ...describeExamples(wanted), ...forms],
    };
  }
  return undefined;
}
