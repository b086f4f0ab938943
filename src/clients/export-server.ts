// From an entry to a portable server, with a variable in the place of each secret.

import {
  authenticationOf,
  isOAuthType,
  kindOf,
  type SecretValue,
} from '../config/credential-kinds.js';
import type { StdioEntry } from '../config/entry.js';
import { isRemote, type RemoteEntry, type ServerEntry } from '../config/entry.js';
import { fillTemplate, isTemplate } from '../config/url-template.js';
import { inFolder } from '../config/workspace.js';
import type { Context } from '../context/context.js';
import type { Credential } from '../context/credential.js';
import { requireCredential } from '../credentials/manage.js';
import { withOwnCredential } from '../credentials/own.js';
import type { Restrictions } from '../policy/reach.js';
import { hasReference, replaceReferences } from '../system/environment.js';
import { invalidInput } from '../system/errors.js';
import { compact, mapValues, own } from '../system/json.js';
import { holdsSecret, secretsIn } from '../system/mask.js';
import { ownCommand } from '../system/paths.js';
import type { Losses, Portable, ToolRules } from './formats/client.js';
import { filled } from './formats/common.js';
import { variableName } from './formats/names.js';

type Held = Pick<Credential, 'type' | 'secret' | 'id' | 'name'>;

/** Gives the text that stands for a secret: its own reference, or else one to `variable`. */
type Refer = (value: SecretValue, variable: string) => string;

function headersFor(
  { name }: RemoteEntry,
  { type, secret }: Held,
  refer: Refer,
): Record<string, string> {
  const headers = kindOf(type).headers?.(secret) ?? [];
  const pairs = headers.map((header) => {
    const text = refer(header.stored ?? '', variableName(name, header.variableSuffix));
    if (!('scheme' in header)) return [header.name, text];
    // A reference may carry the scheme as its prefix.
    const token = text.replace(new RegExp(`^${header.scheme} +`, 'i'), '');
    return ['Authorization', `${header.scheme} ${token}`];
  });
  return Object.fromEntries(pairs);
}

function variablesFor({ type, secret }: Held, refer: Refer): Record<string, string> {
  return mapValues(kindOf(type).variables?.(secret) ?? {}, refer);
}

/** The entry's URL, with a reference wherever its credential would put a value. */
function urlFor({ name, url }: RemoteEntry, credential: Held | undefined, refer: Refer) {
  const kind = credential && kindOf(credential.type);
  const parameter = credential && kind?.parameter?.(credential.secret);
  if (parameter) {
    const address = Object.assign(new URL(url), { hash: '' });
    if (address.searchParams.has(parameter.name)) address.searchParams.delete(parameter.name);
    const value = refer(parameter.value, variableName(name, parameter.name));
    return `${address.href.replace(/\?$/, '')}${address.search ? '&' : '?'}${parameter.name}=${value}`;
  }
  const variables = (credential && kind?.variables?.(credential.secret)) ?? {};
  return fillTemplate(url, (variable) => {
    // The client would fill it from its own environment, which the entry never does.
    if (own(variables, variable) === undefined) {
      throw invalidInput(`No credential fills \${${variable}} in its URL.`, 'Give it one first.');
    }
    return refer(variables[variable] ?? '', variable);
  });
}

/** Whether its URL or its arguments hold a secret. */
export function showsSecret(entry: ServerEntry): boolean {
  if (isRemote(entry)) return secretsIn(entry.url).length > 0;
  return entry.transport === 'stdio' && secretsIn({ args: entry.args }).length > 0;
}

/** Whether a value of `env` holds a secret itself, and not only a reference to one. */
function isSecret(value: string, key: string): boolean {
  const literal = replaceReferences(value, (_whole, _name, fallback = '') => fallback).replace(
    /^Bearer /,
    '',
  );
  return literal !== '' && holdsSecret(key, literal);
}

/** `inVariables` is false for a client with a vault of its own. Only `eject` writes secrets as text. */
export async function toPortable(
  context: Context,
  entry: ServerEntry,
  losses: Losses,
  inVariables: boolean | 'as text',
): Promise<Portable> {
  if (showsSecret(entry)) {
    throw invalidInput(
      'Its URL or its arguments hold a secret, and an export writes none.',
      'Move that into a credential.',
    );
  }
  const { credential: id } = await withOwnCredential(context, entry);
  const credential = id ? await requireCredential(context, id) : undefined;
  if (entry.transport !== 'bundle')
    return portableOf(inFolder(entry, context.projectRoot), credential, losses, inVariables);
  const { location } = await context.bundles.get(entry.bundle);
  if (!location) throw invalidInput('Its bundle is made in code, so no command can host it.');
  // The host reads the secrets from the vault, so the client needs none.
  const args = ['host', location.path, ...(credential ? ['--credential', credential.id] : [])];
  return portableOf(
    { ...entry, transport: 'stdio', ...ownCommand(args) },
    undefined,
    losses,
    inVariables,
  );
}

export function rulesOfEntry({ toolFilter, approval }: Restrictions): ToolRules {
  return compact({
    allow: toolFilter?.mode === 'allow' ? toolFilter.tools : undefined,
    deny: toolFilter?.mode === 'exclude' ? filled(toolFilter.tools) : undefined,
    ask: approval && (approval.mode === 'global' ? ['*'] : approval.tools),
  });
}

export function portableOf(
  entry: RemoteEntry | StdioEntry,
  credential: Held | undefined,
  losses: Pick<Losses, 'note'>,
  inVariables: boolean | 'as text',
): Portable {
  const { name, connectionTimeoutMs } = entry;
  const refer: Refer = (value, variable) => {
    if (typeof value !== 'string') return `${value.prefix ?? ''}\${${value.env}}`;
    if (inVariables === 'as text') return value;
    if (inVariables) {
      losses.note(`Its secret is written as a reference. Set ${variable} where the client runs.`);
    }
    return `\${${variable}}`;
  };
  const rules = compact({ name, connectionTimeoutMs, ...rulesOfEntry(entry) });

  if (isRemote(entry)) {
    if (credential && isOAuthType(credential.type) && inVariables) {
      losses.note('The client will ask you to log in.');
    }
    const url = urlFor(entry, credential, refer);
    const secretHeaders = credential && headersFor(entry, credential, refer);
    return compact({
      ...rules,
      url,
      expand: isTemplate(url) || undefined,
      transport: entry.transport,
      headers: filled({ ...entry.headers, ...secretHeaders }),
      credential: credential && {
        authentication: authenticationOf(credential.type),
        id: credential.id,
        name: credential.name,
      },
    });
  }
  const secrets = credential ? variablesFor(credential, refer) : {};
  const fill = (word: string): string =>
    replaceReferences(word, (whole, key) => (entry.expand && secrets[key]) || whole);
  const args = entry.args?.map(fill);
  const env = {
    ...mapValues(entry.env ?? {}, (value, key) =>
      isSecret(value, key) ? refer(value, key) : value,
    ),
    ...secrets,
  };
  return compact({
    ...rules,
    command: entry.command,
    args,
    expand: (entry.expand && args?.some(hasReference)) || undefined,
    env: filled(env),
    cwd: entry.cwd,
  });
}
