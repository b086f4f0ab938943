// The table of credential kinds. The entry schema, the skill, the command, the secret page, the
// console and export all derive from it. To add a kind, define it here, list it in
// `CREDENTIAL_KINDS` and give it a member of `CredentialInput`.
//
// The console bundles this file, so it must import nothing that needs Node.

import {
  bearerToken,
  headerValue,
  memberOf,
  type SecretHeader,
  type SecretValue,
  splitPair,
  toHeader,
  toHeaders,
  toMachineClient,
  toNotSecret,
  toParameter,
  toUserAndPassword,
  toValue,
  toVariables,
} from './credential-parsing.js';

export type { SecretHeader, SecretValue };

/** A new credential. Each secret can also be given as the text that a person would type. */
export type CredentialInput = { name?: string; personal?: boolean } & (
  | { type: 'httpBearerAuth'; url: string; secret: SecretValue | { token: SecretValue } }
  | { type: 'httpHeaderAuth'; url: string; secret: string | SecretHeader }
  | {
      type: 'httpMultipleHeadersAuth';
      url: string;
      secret: string | { headers: { values: SecretHeader[] } | Record<string, SecretValue> };
    }
  | { type: 'httpBasicAuth'; url: string; secret: string | { user: string; password: SecretValue } }
  | { type: 'httpQueryAuth'; url: string; secret: string | { name: string; value: SecretValue } }
  | {
      type: 'mcpOAuth2Api' | `${string}OAuth2Api`;
      url: string;
      secret:
        | string
        | { clientId: string; clientSecret: SecretValue; scope?: string }
        | { clientId: string; privateKey: SecretValue; algorithm?: string; scope?: string }
        | { clientId: string; assertion: SecretValue; scope?: string }
        | {
            clientId: string;
            clientSecret?: SecretValue;
            identityProvider: {
              issuer: string;
              clientId: string;
              clientSecret?: SecretValue;
              idToken: SecretValue;
            };
            scope?: string;
          };
    }
  | {
      type: 'environment';
      /** Without one, a person binds it on first use. */
      bundle?: string;
      /** In place of a bundle: a URL with `${NAME}` in its path or query. */
      url?: string;
      secret: string | { variables: Record<string, SecretValue>; notSecret?: string[] };
    }
);

/** What is known of a secret before the person is asked, such as from a search result. */
export interface SecretHints {
  headerName?: string;
  variables?: string[];
}

/** What the person entered, by the name of the field. */
export type FieldValues = Record<string, unknown>;

export interface SecretField {
  name: string;
  /** Its label in a form. */
  label: string;
  /** The question on a terminal, given the earlier fields. Default: the label. */
  prompt?(earlier: FieldValues): string;
  hidden?: boolean;
  example?: string;
  /** A value that is known already. A form shows it, and a terminal does not ask. */
  known?: string;
  /**
   * Any number of names with values. A form takes them as lines of text. A terminal asks for one
   * `noun` after another, and gives `{ [key]: { name: value } }`.
   */
  repeated?: { noun: string; key: string };
}

/** A header to send: one with its own `name`, or Authorization with this `scheme`. */
export type SentHeader = ({ name: string } | { scheme: string }) & {
  /** The checked text to send, without the scheme. `read` resolves a stored value. */
  text(read: (value: unknown) => string): string;
  /** Ends the name of the variable that an export writes in place of the text. */
  variableSuffix: string;
  /** The stored value, if the text is just that. An export keeps its reference to a variable. */
  stored?: SecretValue;
};

export interface CredentialKind {
  type: string;
  /** n8n's word for it in a remote entry. A kind without one is for bundles and commands. */
  authentication?: string;
  /** Its short name, as on a badge. */
  label: string;
  /** Its answer to "How do you sign in there?". Default: the label. */
  choice?: string;
  fields(hints: SecretHints): SecretField[];
  /** Joins the fields into an input for `parse`. Default: the field named `secret`. */
  fromFields?(values: FieldValues): unknown;
  /** Makes an input for `parse` of typed text that leaves out what the hints already say. */
  fromText?(text: string, hints: SecretHints): unknown;
  /** Makes an input for `parse` of a value and the name that `--header` gave it. */
  fromHeader?(header: { name: string; value: unknown }): unknown;
  /** Checks and cleans text or an object, and returns the secret to store, in n8n's shape. */
  parse(input: unknown): Record<string, unknown>;
  /** How it is sent to a server. Checks the secret again, as a host's vault may hold anything. */
  headers?(secret: Record<string, unknown>): SentHeader[];
  /** The parameter that is added to the query of each request. */
  parameter?(secret: Record<string, unknown>): SecretHeader;
  /** What a server could repeat of the secret, beside the text that is sent. */
  alsoMasked?(secret: Record<string, unknown>, read: (value: unknown) => string): string[];
  /** How it is passed to a process. */
  variables?(secret: Record<string, unknown>): Record<string, SecretValue>;
}

export const ENVIRONMENT = 'environment';
export const BASIC = 'httpBasicAuth';
export const QUERY = 'httpQueryAuth';
export const OAUTH = 'mcpOAuth2Api';
export const OAUTH_TYPE = /^(oAuth2Api|\w+OAuth2(Api)?)$/;
/** The secrets that a machine's OAuth client may hold, as a person calls them. */
export const MACHINE_SECRETS = {
  clientSecret: 'client secret',
  privateKey: 'private key',
  assertion: 'assertion',
  idToken: 'ID token',
};
export type MachineSecret = keyof typeof MACHINE_SECRETS;

const VARIABLE_FIELD = 'variable:';

function sendAsIs({ name, value }: SecretHeader): SentHeader {
  return {
    name,
    text: (read) => headerValue(read(value), `The value of ${name}`),
    variableSuffix: name,
    stored: value,
  };
}

const bearer: CredentialKind = {
  type: 'httpBearerAuth',
  authentication: 'bearerAuth',
  label: 'Bearer token',
  choice: 'A bearer token',
  fields: () => [{ name: 'secret', label: 'Token', prompt: () => 'The token', hidden: true }],
  parse: (input) => ({
    token: toValue(memberOf(input, 'token') ?? input, 'The token', bearerToken),
  }),
  headers: ({ token }) => [
    {
      scheme: 'Bearer',
      text: (read) => bearerToken(read(token)),
      variableSuffix: 'token',
      stored: token as SecretValue,
    },
  ],
};

const oneHeader: CredentialKind = {
  type: 'httpHeaderAuth',
  authentication: 'headerAuth',
  label: 'Header',
  choice: 'A key in a header',
  fields: ({ headerName }) => [
    {
      name: 'header',
      label: 'Header',
      prompt: () => "The header's name",
      example: 'X-Api-Key',
      known: headerName,
    },
    {
      name: 'secret',
      label: 'Value',
      prompt: ({ header }) => `The value of ${header}`,
      hidden: true,
    },
  ],
  fromFields: ({ header, secret }) =>
    header === undefined ? secret : { name: header, value: secret },
  fromText(text, { headerName }) {
    if (!headerName) return text;
    const named = text.toLowerCase().startsWith(`${headerName.toLowerCase()}:`);
    return named ? text : { name: headerName, value: text };
  },
  parse(input) {
    if (typeof input !== 'string') return { ...toHeader(input) };
    const { name, value } = splitPair(input, ':');
    return { ...toHeader({ name: name.trim(), value }) };
  },
  headers: (secret) => [sendAsIs(toHeader(secret))],
};

const severalHeaders: CredentialKind = {
  type: 'httpMultipleHeadersAuth',
  authentication: 'multipleHeadersAuth',
  label: 'Several headers',
  fields: () => [
    {
      name: 'secret',
      label: 'One a line, as Name: value',
      repeated: { noun: 'header', key: 'headers' },
    },
  ],
  fromHeader: (header) => [header],
  parse: (input) => ({ headers: { values: toHeaders(input) } }),
  headers: (secret) => toHeaders(secret).map(sendAsIs),
};

const base64 = (text: string): string =>
  btoa(Array.from(new TextEncoder().encode(text), (byte) => String.fromCharCode(byte)).join(''));

const basic: CredentialKind = {
  type: BASIC,
  authentication: 'basicAuth',
  label: 'Basic',
  choice: 'A user and a password (HTTP Basic)',
  fields: () => [
    { name: 'user', label: 'User', prompt: () => 'The user' },
    { name: 'secret', label: 'Password', prompt: () => 'The password', hidden: true },
  ],
  fromFields: ({ user, secret }) => (user === undefined ? secret : { user, password: secret }),
  fromHeader: ({ name, value }) => ({ user: name, password: value }),
  parse: toUserAndPassword,
  headers(secret) {
    const { user, password } = toUserAndPassword(secret);
    const text: SentHeader['text'] = (read) => base64(`${user}:${read(password)}`);
    return [{ scheme: 'Basic', text, variableSuffix: 'basic_base64' }];
  },
  alsoMasked(secret, read) {
    const { user, password } = toUserAndPassword(secret);
    const text = read(password);
    // Beside no password, or a stand-in such as "X", the user is the key.
    return [`${user}:${text}`, text.length > 1 ? text : user];
  },
};

const inQuery: CredentialKind = {
  type: QUERY,
  authentication: 'queryAuth',
  label: 'Query',
  choice: "A key in the URL's query",
  fields: ({ headerName }) => [
    {
      name: 'parameter',
      label: 'Parameter',
      prompt: () => "The parameter's name",
      example: 'apiKey',
      known: headerName,
    },
    { name: 'secret', label: 'Value', prompt: () => 'The key', hidden: true },
  ],
  fromFields: ({ parameter, secret }) =>
    parameter === undefined ? secret : { name: parameter, value: secret },
  fromText: (text, { headerName }) =>
    !headerName || text.startsWith(`${headerName}=`) ? text : { name: headerName, value: text },
  parse: (input) => ({ ...toParameter(input) }),
  parameter: toParameter,
};

// Logging in and sending tokens are in credentials/oauth. The field is for a machine's client.
const oauth: CredentialKind = {
  type: OAUTH,
  authentication: OAUTH,
  label: 'OAuth',
  choice: 'Log in with the browser (OAuth)',
  fields: () => [
    { name: 'secret', label: 'Client secret', prompt: () => 'The client secret', hidden: true },
  ],
  parse: toMachineClient,
};

const environment: CredentialKind = {
  type: ENVIRONMENT,
  label: 'Variables',
  fields({ variables = [] }) {
    if (variables.length > 0) {
      return variables.map((name) => ({ name: VARIABLE_FIELD + name, label: name, hidden: true }));
    }
    const repeated = { noun: 'variable', key: 'variables' };
    return [{ name: 'secret', label: 'One a line, as NAME=value', repeated }];
  },
  fromFields(values) {
    const fields = Object.entries(values).filter(([name]) => name.startsWith(VARIABLE_FIELD));
    if (fields.length === 0) return values.secret;
    const variables = fields.map(([name, value]) => [name.slice(VARIABLE_FIELD.length), value]);
    return { variables: Object.fromEntries(variables) };
  },
  parse(input) {
    const variables = toVariables(input);
    const notSecret = toNotSecret(input, variables);
    return notSecret.length > 0 ? { variables, notSecret } : { variables };
  },
  variables: toVariables,
};

/** In the order in which help, messages and choices list them. */
export const CREDENTIAL_KINDS: readonly CredentialKind[] = [
  bearer,
  oneHeader,
  severalHeaders,
  oauth,
  basic,
  inQuery,
  environment,
];

/** The kinds with which one signs in to a remote server. */
export const REMOTE_KINDS = CREDENTIAL_KINDS.filter(
  (kind): kind is CredentialKind & { authentication: string } => kind.authentication !== undefined,
);

/** Also true for the per-server types of n8n's registry, such as `notionMcpOAuth2Api`. */
export function isOAuthType(type: string): boolean {
  return OAUTH_TYPE.test(type);
}

/** All OAuth types hold the same thing, so any of them fits any other. */
export function sameType(a: string, b: string): boolean {
  return a === b || (isOAuthType(a) && isOAuthType(b));
}

export function findKind(type: string): CredentialKind | undefined {
  return CREDENTIAL_KINDS.find((kind) => sameType(kind.type, type));
}

/** A host's vault may hold a type that is not in the table. That is taken for a set of headers. */
export function kindOf(type: string): CredentialKind {
  return findKind(type) ?? severalHeaders;
}

/** The type that goes with an `authentication`. Any other word is returned as it is. */
export function typeFor(authentication: string): string {
  return (
    REMOTE_KINDS.find((kind) => kind.authentication === authentication)?.type ?? authentication
  );
}

/** The `authentication` that goes with a type. Any other word is returned as it is. */
export function authenticationOf(type: string): string {
  return REMOTE_KINDS.find((kind) => kind.type === type)?.authentication ?? type;
}

/** What the person entered into the fields of a kind, as an input for its `parse`. */
export function joinFields(kind: CredentialKind, values: FieldValues): unknown {
  return kind.fromFields ? kind.fromFields(values) : values.secret;
}
