// Works out from a registry's record how to reach its server: by a URL, or by running a package.

import { own } from '../../system/json.js';
import { launchOf, packageNeeds } from '../launch.js';
import { type Listing, LOGIN_UNKNOWN } from '../source.js';
import type { Input, Server } from './record-schema.js';

/** Launcher options that take no value, though records do not always say so. */
const KNOWN_SWITCH = /^(--rm|-i|-y)$/;
/** Headers that the transport sets itself. */
const TRANSPORT_HEADER = /^(accept|content-type)$/i;

/** Fills in each declared `{variable}`. `blank` gives the text for one that has no value. */
function fill(
  template: string,
  known: Input['variables'],
  blank: (name: string) => string,
): string {
  return template.replace(/\{([\w.-]+)\}/g, (whole, name) => {
    const declared = own(known, name) as Input | undefined;
    if (!declared) return whole;
    return declared.value ?? declared.default ?? blank(name);
  });
}

/** Whether the publisher gave the final value, rather than a secret or a placeholder. */
const isFixed = ({ value, isSecret }: Input): boolean =>
  Boolean(value) && !isSecret && !/[{<$]/.test(value ?? '');

const isAuthorization = ({ name = '' }: Input): boolean => /^authorization$/i.test(name);

const namesOf = (inputs: Input[]): string[] => inputs.map(({ name }) => name ?? '');

/** The words of one command-line argument, with `<blanks>` for the person to fill in. */
function argumentWords(input: Input): string[] {
  const { name, isRequired } = input;
  const option = input.type === 'named' ? name : undefined;
  const given = input.value ?? (isRequired ? input.default : undefined);
  let value: string;
  if (given === undefined) {
    if (!isRequired) return [];
    if (option && (input.format === 'boolean' || KNOWN_SWITCH.test(option))) return [option];
    const label = input.valueHint ?? name ?? 'value';
    value = `<${label.replace(/^-+/, '').replace(/[^\w .-]/g, '')}>`;
  } else {
    value = fill(given, input.variables, (variable) => `<${variable}>`);
  }
  if (!option) return [value];
  return [option.startsWith('-') ? option : `--${option}`, value];
}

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
  return {
    url: fill(remote.url, remote.variables, (name) => `{${name}}`),
    transport: remote.type === 'sse' ? 'sse' : 'streamableHttp',
    ...credentialFor(remote.headers),
  };
}

function pinnedIdentifier({
  registryType,
  identifier,
  version,
}: Server['packages'][number]): string {
  if (!version || version === 'latest' || !/^[\w.+-]+$/.test(version)) return identifier;
  if (registryType !== 'oci') return `${identifier}@${version}`;
  const hasTagOrDigest = /[:@]/.test(identifier);
  return hasTagOrDigest ? identifier : `${identifier}:${version}`;
}

/** The first of the record's packages that we know how to start. */
export function packageOf({ packages }: Server): Partial<Listing> | undefined {
  for (const offered of packages) {
    const variables = offered.environmentVariables.filter(({ name = '' }) =>
      /^[A-Za-z_]\w*$/.test(name),
    );
    const fixed = variables.filter(isFixed);
    const secrets = namesOf(variables.filter(({ isSecret }) => isSecret));
    const settings = namesOf(
      variables.filter((each) => each.isRequired && !each.isSecret && !isFixed(each)),
    );
    const launch = launchOf({
      registry: offered.registryType,
      identifier: pinnedIdentifier(offered),
      runtimeArgs: offered.runtimeArguments.flatMap(argumentWords),
      args: offered.packageArguments.flatMap(argumentWords),
      variables: [...namesOf(fixed), ...settings, ...secrets],
    });
    if (!launch) continue;

    const env = Object.fromEntries(fixed.map(({ name, value }) => [name, value]));
    return {
      transport: 'stdio',
      ...launch,
      env: fixed.length > 0 ? env : undefined,
      credentialType: secrets.length > 0 ? 'environment' : undefined,
      variables: secrets,
      needs: packageNeeds(launch.args, secrets, settings),
    };
  }
  return undefined;
}
