// From an entry to a portable server, with a variable in the place of each secret.

import {
  authenticationOf,
  isOAuthType,
  kindOf,
  type SecretValue,
} from '../config/credential-kinds.js';
import { isRemote, type RemoteEntry, type ServerEntry } from '../config/entry.js';
import { looksSecret, secretsIn } from '../config/mask.js';
import type { Context } from '../context.js';
import type { Credential } from '../credentials/credential.js';
import { requireCredential } from '../credentials/manage.js';
import { withOwnCredential } from '../credentials/own.js';
import { replaceReferences } from '../system/environment.js';
import { invalidInput } from '../system/errors.js';
import { compact, mapValues } from '../system/json.js';
import { variableName } from './formats/bridge.js';
import type { Losses, Portable } from './formats/client.js';
import { filled } from './formats/common.js';

/** Gives the text that stands for a secret: its own reference, or else one to `variable`. */
type Refer = (value: SecretValue, variable: string) => string;

function headersFor(
  { name }: RemoteEntry,
  { type, secret }: Credential,
  refer: Refer,
): Record<string, string> {
  const headers = kindOf(type).headers?.(secret) ?? [];
  const pairs = headers.map((header) => {
    const text = refer(header.stored ?? '', variableName(name, header.variableSuffix));
    return 'scheme' in header ? ['Authorization', `${header.scheme} ${text}`] : [header.name, text];
  });
  return Object.fromEntries(pairs);
}

function variablesFor({ type, secret }: Credential, refer: Refer): Record<string, string> {
  return mapValues(kindOf(type).variables?.(secret) ?? {}, refer);
}

function showsSecret(entry: ServerEntry): boolean {
  if (isRemote(entry)) return secretsIn(entry.url).length > 0;
  return entry.transport === 'stdio' && secretsIn({ args: entry.args }).length > 0;
}

/** Whether a value of `env` holds a secret itself, and not only a reference to one. */
function isSecret(value: string, key: string): boolean {
  const literal = replaceReferences(value, (_whole, _name, fallback = '') => fallback).replace(
    /^Bearer /,
    '',
  );
  return literal !== '' && (looksSecret(key) || secretsIn(value).length > 0);
}

/** `inVariables` is false for a client with a vault of its own. */
export async function toPortable(
  context: Context,
  entry: ServerEntry,
  losses: Losses,
  inVariables: boolean,
): Promise<Portable> {
  const { name, toolFilter, approval, connectionTimeoutMs } = entry;
  if (showsSecret(entry)) {
    throw invalidInput(
      'Its URL or its arguments hold a secret, and an export writes none.',
      'Move that into a credential.',
    );
  }
  const { credential: id } = await withOwnCredential(context, entry);
  const credential = id ? await requireCredential(context, id) : undefined;
  const refer: Refer = (value, variable) => {
    if (typeof value !== 'string') return `${value.prefix ?? ''}\${${value.env}}`;
    if (inVariables) {
      losses.note(`Its secret is written as a reference. Set ${variable} where the client runs.`);
    }
    return `\${${variable}}`;
  };
  const rules = compact({
    name,
    connectionTimeoutMs,
    allow: toolFilter?.mode === 'allow' ? toolFilter.tools : undefined,
    deny: toolFilter?.mode === 'exclude' ? filled(toolFilter.tools) : undefined,
    ask: approval && (approval.mode === 'global' ? ['*'] : approval.tools),
  });

  if (isRemote(entry)) {
    if (credential && isOAuthType(credential.type) && inVariables) {
      losses.note('The client will ask you to log in.');
    }
    return compact({
      ...rules,
      url: entry.url,
      transport: entry.transport,
      headers: credential && filled(headersFor(entry, credential, refer)),
      credential: credential && {
        authentication: authenticationOf(credential.type),
        id: credential.id,
        name: credential.name,
      },
    });
  }
  if (entry.transport === 'bundle') {
    const { location } = await context.bundles.get(entry.bundle);
    if (!location) throw invalidInput('Its bundle is made in code, so no command can host it.');
    // The host reads the secrets from the vault, so the client needs none.
    return {
      ...rules,
      command: 'patchbay',
      args: ['host', location.path, ...(credential ? ['--credential', credential.id] : [])],
    };
  }
  const env = {
    ...mapValues(entry.env ?? {}, (value, key) =>
      isSecret(value, key) ? refer(value, key) : value,
    ),
    ...(credential && variablesFor(credential, refer)),
  };
  return compact({
    ...rules,
    command: entry.command,
    args: entry.args,
    env: filled(env),
    cwd: entry.cwd,
  });
}
