import { join } from 'node:path';
import { needs, root } from '../support/needs.js';
import { start, until } from '../support/processes.js';

// docs/credentials.md lists the scenarios that are left out, with the reasons.
const SCENARIOS = `initialize tools_call elicitation-sep1034-client-defaults sse-retry request-metadata
  sep-2322-client-request-state http-standard-headers http-custom-headers http-invalid-tool-headers
  json-schema-ref-no-deref json-schema-2020-12-preservation`;
const AUTH = `metadata-default metadata-var1 metadata-var2 metadata-var3 basic-cimd scope-from-www-authenticate
  scope-from-scopes-supported scope-omitted-when-undefined scope-step-up scope-retry-limit token-endpoint-auth-basic
  token-endpoint-auth-post token-endpoint-auth-none pre-registration 2025-03-26-oauth-metadata-backcompat
  2025-03-26-oauth-endpoint-fallback resource-mismatch offline-access-scope offline-access-not-supported
  authorization-server-migration iss-supported iss-not-advertised iss-supported-missing iss-wrong-issuer iss-unexpected
  iss-normalized metadata-issuer-mismatch client-credentials-jwt client-credentials-basic
  enterprise-managed-authorization wif-jwt-bearer dpop dpop-nonce`;

needs('peers').describe('the official conformance suite', () => {
  let suite;
  beforeAll(() => {
    const peers = process.env.PATCHBAY_TEST_PEERS;
    const args = [
      'test/conformance/suite.mjs',
      join(peers, 'node_modules/@modelcontextprotocol/conformance/dist/index.js'),
      `${process.execPath} test/conformance/client.mjs`,
    ];
    suite = start(join(peers, 'node/bin/node'), args, { cwd: root, input: null });
  });

  test.each([...SCENARIOS.split(/\s+/), ...AUTH.split(/\s+/).map((name) => `auth/${name}`)])(
    '%s',
    async (scenario) => {
      suite.stderr = '';
      suite.child.stdin.write(`${scenario}\n`);
      const hasEnded = () => suite.stderr.includes(`${scenario} exits with`);
      await until(() => hasEnded() || suite.child.exitCode !== null, 50_000);
      expect(suite.stderr).toMatch(/Passed: ([1-9]\d*)\/\1, 0 failed, 0 warnings/);
      expect(suite.stderr).toContain(`${scenario} exits with 0.`);
    },
  );
});
