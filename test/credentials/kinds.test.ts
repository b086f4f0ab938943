import {
  CREDENTIAL_KINDS,
  type FieldValues,
  isOAuthType,
  joinFields,
  type SecretHints,
} from '../../src/config/credential-kinds.js';
import { headersOf, parseSecret, queryOf, variablesOf } from '../../src/credentials/secret.js';

const SECRET = 'the-typed-secret';
const TYPED_KINDS = CREDENTIAL_KINDS.filter(({ type }) => !isOAuthType(type));
const HINTS: SecretHints[] = [{}, { headerName: 'X-Key', variables: ['KEY'] }];

describe.each(TYPED_KINDS)('$type', (kind) => {
  test.each(HINTS)('sends what was entered into its fields, given %j', (hints) => {
    const values: FieldValues = {};
    for (const { name, label, hidden, known, repeated } of kind.fields(hints)) {
      if (repeated) values[name] = label.replace('One a line, as ', '').replace('value', SECRET);
      else values[name] = hidden ? SECRET : (known ?? 'name');
    }
    const secret = parseSecret(kind.type, joinFields(kind, values));
    const credential = { id: 'id', name: 'name', type: kind.type, bindings: [], secret };
    const given = { ...headersOf(credential), ...queryOf(credential), ...variablesOf(credential) };
    const sent = Object.values(given).map((text) =>
      text.replace(/^Basic (.*)/, (_, pair) => atob(pair)),
    );

    expect(sent).toEqual([expect.stringContaining(SECRET)]);
    expect(parseSecret(kind.type, secret)).toEqual(secret);
  });
});
