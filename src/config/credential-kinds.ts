/** A value, or the environment variable to read it from when connecting. */
export type SecretValue = string | { env: string; prefix?: string };

export interface SecretHeader {
  name: string;
  value: SecretValue;
}

/** A new credential. Each secret can also be given as the text that a person would type. */
export type CredentialInput = { name?: string } & (
  | { type: 'httpBearerAuth'; url: string; secret: SecretValue | { token: SecretValue } }
  | { type: 'httpHeaderAuth'; url: string; secret: string | SecretHeader }
  | {
      type: 'httpMultipleHeadersAuth';
      url: string;
      secret: string | { headers: { values: SecretHeader[] } | Record<string, SecretValue> };
    }
  | {
      type: 'mcpOAuth2Api' | `${string}OAuth2Api`;
      url: string;
      secret:
        | string
        | { clientId: string; clientSecret: SecretValue; scope?: string }
        | { clientId: string; privateKey: SecretValue; algorithm?: string; scope?: string };
    }
  | {
      type: 'environment';
      /** Without one, a person binds it on first use. */
      bundle?: string;
      secret: string | { variables: Record<string, SecretValue> };
    }
);
