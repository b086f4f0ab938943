// The client that the official conformance suite runs: the built package, with a script in the person's place.
import { connectAgent, createBuilder, memoryStore } from 'mcp-patchbay';

const url = process.argv.at(-1);
const scenario = process.env.MCP_CONFORMANCE_SCENARIO;
const given = JSON.parse(process.env.MCP_CONFORMANCE_CONTEXT ?? '{}');
const MOST_LOGINS = 3;

const options = {
  store: memoryStore(),
  secretKey: '0'.repeat(64),
  network: { allowHosts: ['localhost', '127.0.0.1'] },
  callTimeoutMs: 10_000,
  ask: ({ schema }) => ({
    content: Object.fromEntries(
      (schema?.required ?? []).map((key) => [key, sample(schema.properties[key])]),
    ),
  }),
};
const builder = createBuilder({
  ...options,
  config: { read: async () => null, compareAndSwap: async () => false },
});

function sample(schema) {
  return (
    schema.default ??
    schema.enum?.[0] ??
    { string: 'x', number: 1, integer: 1, boolean: true }[schema.type]
  );
}

async function logIn(credentialId) {
  const client = { clientId: given.client_id, clientSecret: given.client_secret };
  if (/client-credentials|enterprise|wif/.test(scenario)) {
    const secret = {
      ...client,
      privateKey: given.private_key_pem,
      algorithm: given.signing_algorithm,
      assertion: given.valid_jwt,
      identityProvider: given.idp_issuer && {
        issuer: given.idp_issuer,
        clientId: given.idp_client_id,
        idToken: given.idp_id_token,
      },
    };
    return (await builder.credentials.add({ type: 'mcpOAuth2Api', url, secret })).id;
  }
  const { authorizationUrl } = await builder.startOAuth({
    ...client,
    url,
    credentialId,
    redirectUri: 'http://localhost:3000/callback',
    // Another scenario would try to fetch this document, which is not on loopback.
    clientMetadataUrl:
      scenario === 'auth/basic-cimd'
        ? 'https://conformance-test.local/client-metadata.json'
        : undefined,
  });
  const response = await fetch(authorizationUrl, { redirect: 'manual' });
  return (await builder.finishOAuth(response.headers.get('location'))).credential.id;
}

/** Lists and calls the tools, and gives the codes of what failed. */
async function use(credential) {
  const agent = await connectAgent({ mcpServers: [{ name: 's', url, credential }] }, options);
  const tools = Object.values(agent.tools);
  const calls =
    given.toolCalls ??
    tools.map(({ tool, inputSchema: { required = [], properties } }) => ({
      name: tool,
      arguments: Object.fromEntries(required.map((key) => [key, sample(properties[key])])),
    }));
  const echo = calls.find(({ name }) => name === 'json_schema_echo');
  if (echo) echo.arguments = { schema: tools.find(({ tool }) => tool !== echo.name).inputSchema };
  const results = [...agent.servers];
  for (const call of calls)
    results.push(await tools.find(({ tool }) => tool === call.name).run(call.arguments));
  const [{ resources = [] }, { prompts = [] }] = [
    await agent.resources.list(),
    await agent.prompts.list(),
  ];
  for (const { uri } of resources) results.push(await agent.resources.read('s', uri));
  for (const { name } of prompts) results.push(await agent.prompts.get('s', name));
  await agent.close();
  console.log(JSON.stringify(results));
  return results.map(({ code }) => code);
}

for (
  let credential, logins = 0;
  (await use(credential)).some((code) => code?.startsWith('auth_'));
  logins++
) {
  if (logins === MOST_LOGINS) throw new Error('The server keeps refusing the login.');
  credential = await logIn(credential);
}
