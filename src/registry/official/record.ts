import * as z from 'zod';
import { own } from '../../system/json.js';
import { squeezed } from '../../system/text.js';
import { launchOf, packageNeeds } from '../launch.js';
import { type Listing, LOGIN_UNKNOWN, toServerName } from '../source.js';

// Real records are looser than the registry's schema, so only what we use is read, and a bad part costs only itself.
const text = z.string().max(2000).optional().catch(undefined);
const flag = z.boolean().optional().catch(undefined);
const listOf = <T extends z.ZodType>(item: T) =>
  z
    .array(z.unknown())
    .catch([])
    .transform((items) => items.slice(0, 100).flatMap((each) => item.safeParse(each).data ?? []));

const variable = z.object({ default: text, value: text, isSecret: flag, isRequired: flag });
const variables = z.record(z.string(), variable).catch({});
const input = variable.extend({ name: text, type: text, valueHint: text, format: text, variables });
const recordSchema = z.object({
  name: z
    .string()
    .max(200)
    .regex(/^[a-zA-Z0-9.-]+\/[a-zA-Z0-9._-]+$/),
  version: z.string().catch(''),
  title: text,
  description: text,
  remotes: listOf(
    z.object({
      type: z.enum(['streamable-http', 'sse']),
      url: z
        .string()
        .max(2000)
        .regex(/^(https?:\/\/|\{)\S+$/),
      headers: listOf(input),
      variables,
    }),
  ),
  packages: listOf(
    z.object({
      registryType: z.string(),
      // A leading dash would make it an option of the launcher.
      identifier: z
        .string()
        .max(300)
        .regex(/^[\w@][\w@./:+-]*$/),
      version: text,
      transport: z.object({ type: z.literal('stdio') }).optional(),
      runtimeArguments: listOf(input),
      packageArguments: listOf(input),
      environmentVariables: listOf(input),
    }),
  ),
});

type Server = z.output<typeof recordSchema>;
type Input = z.output<typeof input>;

export interface RegistryRecord {
  name: string;
  version: string;
  isLatest: boolean;
  deleted: boolean;
  /** Absent when the record offers nothing that we can connect to. */
  listing?: Listing;
}

/** Under these, the next label is an account that anyone can open, and not a vendor's domain. */
const SHARED =
  /^(io\.(github|gitlab)|app\.(vercel|netlify|railway|web)|dev\.(pages|workers|fly)|com\.(herokuapp|onrender)|\w\w\.(co|com|org|net))\./;
const GENERIC = /^(mcp|server|remote|official|api|tools?)$/i;

function fill(
  template: string,
  known: Record<string, z.output<typeof variable>>,
  blank: (name: string) => string,
): string {
  return template.replace(/\{([\w.-]+)\}/g, (whole, name) => {
    const declared = own(known, name) as Input | undefined;
    return declared ? (declared.value ?? declared.default ?? blank(name)) : whole;
  });
}

const isFixed = ({ value, isSecret }: Input): boolean =>
  Boolean(value) && !isSecret && !/[{<$]/.test(value ?? '');

function toArguments(inputs: Input[]): string[] {
  return inputs.flatMap(
    ({ type, name, value, valueHint, isRequired, variables: known, ...rest }) => {
      const given = value ?? (isRequired ? rest.default : undefined);
      const isSwitch =
        type === 'named' && (rest.format === 'boolean' || /^(--rm|-i|-y)$/.test(name ?? ''));
      if (isSwitch && name && given === undefined) return isRequired ? [name] : [];
      const label = (valueHint ?? name ?? 'value').replace(/^-+/, '').replace(/[^\w .-]/g, '');
      const filled =
        given === undefined
          ? isRequired
            ? `<${label}>`
            : undefined
          : fill(given, known, (each) => `<${each}>`);
      if (filled === undefined) return [];
      return type === 'named' && name
        ? [name.startsWith('-') ? name : `--${name}`, filled]
        : [filled];
    },
  );
}

function remoteOf({ remotes }: Server): Partial<Listing> | undefined {
  const remote = remotes.find(({ type }) => type === 'streamable-http') ?? remotes[0];
  if (!remote) return undefined;
  const url = fill(remote.url, remote.variables, (name) => `{${name}}`);
  const base = { url, transport: remote.type === 'sse' ? 'sse' : 'streamableHttp' } as const;
  const named = remote.headers.filter(
    ({ name }) => name && /^[\w-]+$/.test(name) && !/^(accept|content-type)$/i.test(name),
  );
  const fixed = named.filter(isFixed).map(({ name, value }) => `The header ${name}: ${value}.`);
  const headers = named.filter(
    (header) =>
      header.isRequired ||
      header.isSecret ||
      isFixed(header) ||
      /^authorization$/i.test(header.name ?? ''),
  );
  const [first] = headers;
  if (!first?.name) return { ...base, needs: [LOGIN_UNKNOWN] };
  if (headers.length > 1 || fixed.length > 0) {
    return {
      ...base,
      credentialType: 'httpMultipleHeadersAuth',
      needs: [`The headers ${headers.map(({ name }) => name).join(', ')}.`, ...fixed],
    };
  }
  const bearer = /^authorization$/i.test(first.name) && /^(bearer |\{|$)/i.test(first.value ?? '');
  return bearer
    ? { ...base, credentialType: 'httpBearerAuth' }
    : {
        ...base,
        credentialType: 'httpHeaderAuth',
        headerName: first.name,
        needs: /^\w+ \{/.test(first.value ?? '') ? [`Its value, in the form ${first.value}.`] : [],
      };
}

function packageOf({ packages }: Server): Partial<Listing> | undefined {
  for (const {
    registryType: registry,
    identifier,
    version,
    environmentVariables,
    ...each
  } of packages) {
    const named = environmentVariables.filter(({ name }) => /^[A-Za-z_]\w*$/.test(name ?? ''));
    const names = (wanted: (input: Input) => unknown): string[] =>
      named.filter(wanted).map(({ name }) => name ?? '');
    const secrets = names(({ isSecret }) => isSecret);
    const settings = names((each) => each.isRequired && !each.isSecret && !isFixed(each));
    const fixed = named.filter(isFixed).map(({ name, value }) => [name, value]);
    const pinned =
      version &&
      /^[\w.+-]+$/.test(version) &&
      version !== 'latest' &&
      (registry !== 'oci' || !/[:@]/.test(identifier));
    const launch = launchOf({
      registry,
      identifier: pinned ? `${identifier}${registry === 'oci' ? ':' : '@'}${version}` : identifier,
      runtimeArgs: toArguments(each.runtimeArguments),
      args: toArguments(each.packageArguments),
      variables: [...names(isFixed), ...settings, ...secrets],
    });
    const credentialType = secrets.length > 0 ? 'environment' : undefined;
    if (launch)
      return {
        transport: 'stdio',
        ...launch,
        env: fixed.length > 0 ? Object.fromEntries(fixed) : undefined,
        credentialType,
        variables: secrets,
        needs: packageNeeds(launch.args, secrets, settings),
      };
  }
  return undefined;
}

function toListing(server: Server, deprecated: boolean): Listing | undefined {
  const connection = remoteOf(server) ?? packageOf(server);
  if (!connection) return undefined;
  const [namespace = '', id = ''] = server.name.split('/');
  const shared = SHARED.exec(namespace)?.[0];
  const owner =
    (shared ? namespace.slice(shared.length).split('.')[0] : namespace.split('.')[1]) ?? namespace;
  const name =
    id
      .split(/[-_.]/)
      .filter((part) => part && !GENERIC.test(part))
      .join('-') || owner;
  // A namespace proves who published a server, and not that they make the product that it is named after.
  const ownProduct = squeezed(name).startsWith(squeezed(owner));
  const weight = (ownProduct ? 0.62 : 0.52) + (shared ? 0 : 0.02) + (connection.url ? 0.005 : 0);
  return {
    ...connection,
    name: toServerName(name),
    title: server.title || name,
    description: server.description,
    publisher: namespace,
    category: owner,
    needs: [
      ...(connection.needs ?? []),
      ...(deprecated ? ['Its publisher marks it as deprecated.'] : []),
    ],
    weight: deprecated ? weight * 0.7 : weight,
  };
}

/** One item of a registry's list, or `undefined` for one that is not a record. */
export function parseRecord(item: unknown): RegistryRecord | undefined {
  const server = recordSchema.safeParse(own(item, 'server')).data;
  if (!server) return undefined;
  const official = own(own(item, '_meta'), 'io.modelcontextprotocol.registry/official');
  const status = own(official, 'status');
  const deleted = status === 'deleted';
  const listing = deleted ? undefined : toListing(server, status === 'deprecated');
  return {
    name: server.name,
    version: server.version,
    isLatest: own(official, 'isLatest') !== false,
    deleted,
    listing,
  };
}
