import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { join } from 'node:path';
import { rawServer } from '../support/awkward.js';
import { LOCAL, verify } from '../support/builder.js';
import { tempDir } from '../support/cleanup.js';
import { needs } from '../support/needs.js';
import { project } from '../support/processes.js';

/** One self-signed pair serves as the server's, the client's and the authority. */
async function demandingServer(maxVersion) {
  const [keyFile, certFile] = ['key.pem', 'cert.pem'].map((name) => join(tempDir(), name));
  const options =
    'req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1';
  execFileSync('openssl', [...options.split(' '), '-keyout', keyFile, '-out', certFile], {
    stdio: 'ignore',
  });
  const [key, cert] = [keyFile, certFile].map((file) => readFileSync(file));
  const server = createServer({ key, cert, ca: cert, requestCert: true, maxVersion });
  const { host } = await rawServer({ server });
  return { host, url: `https://${host}/mcp`, keyFile, certFile };
}

for (const version of ['TLSv1.2', 'TLSv1.3']) {
  needs('openssl').test(`${version}: a certificate goes to named hosts only`, async () => {
    const { host, url, keyFile, certFile } = await demandingServer(version);
    const attempt = (hosts, files = { keyFile, certFile }) => {
      const network = {
        ...LOCAL.network,
        caFile: certFile,
        clientCertificates: [{ hosts, ...files }],
      };
      return verify({ name: 's', url }, { network });
    };
    expect((await attempt([host])).ok).toBe(true);
    expect(await attempt(['127.0.0.1:1'])).toMatchObject({
      code: 'tls',
      hint: expect.stringContaining('wants a client certificate'),
    });
    expect((await attempt([host], { certFile, keyFile: certFile })).error).toContain(
      'cannot be used',
    );
  });
}

needs('openssl').test('the flags apply to the server that the command names', async () => {
  const { url, keyFile, certFile } = await demandingServer('TLSv1.3');
  const cli = project();
  const flags = ['--ca-file', certFile, '--client-cert', certFile, '--client-key', keyFile];
  const run = (...words) => cli.run([...words, ...flags]);
  expect((await run('add', url, '--name', 's', '--yes')).code).toBe(0);
  expect((await run('call', 's', 'read', '--yes')).code).toBe(0);
  expect((await run('verify', '--all')).stderr).toContain('names one https server');
});
