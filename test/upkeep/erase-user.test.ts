import { createPatchbay } from '../../src/index.js';
import { closing, tempDir } from '../support/cleanup.js';
import { clientOf, inProcess } from '../support/rest.js';

const ANN = 'ann/b@example.com';
const RECORDS = { 'personal-credential': 1, audit: 1 };

async function hosting() {
  const patchbay = closing(createPatchbay({ home: tempDir(), audit: true }));
  const authenticate = (request) => JSON.parse(request.headers.get('authorization').slice(7));
  const api = inProcess({ patchbay, authenticate, home: undefined });
  const as = (identity) => clientOf(api, JSON.stringify(identity));
  const people = [
    { scope: 'north', user: ANN },
    { scope: 'north', user: 'bob' },
    { scope: 'south', user: ANN },
  ].map(as);
  const url = 'https://crm.example/mcp';
  for (const { credentials } of people) {
    await credentials.add({
      name: 'crm',
      type: 'httpBearerAuth',
      url,
      secret: { token: 'test-token' },
    });
  }
  const left = () =>
    Promise.all(people.map(async (each) => (await each.credentials.list()).credentials.length));
  return { patchbay, as, left };
}

test('the library erases one user, and never a scope', async () => {
  const { patchbay, left } = await hosting();
  for (const given of [
    undefined,
    { scope: 'north' },
    { scope: 'north', user: '' },
    { scope: undefined, user: ANN },
  ]) {
    await expect(patchbay.eraseUser(given)).rejects.toMatchObject({ code: 'invalid_input' });
  }
  expect(await patchbay.eraseUser({ scope: 'north', user: ANN })).toEqual({ records: RECORDS });
  expect(await left()).toEqual([0, 1, 1]);
  expect((await patchbay.audit({ scope: 'north', user: ANN })).entries).toEqual([]);
});

test('a tenant erases its own user over REST, and no user or model does', async () => {
  const { as, left } = await hosting();
  for (const more of [{ user: 'bob' }, { user: ANN }, { toolsOnly: true }]) {
    await expect(as({ scope: 'north', ...more }).eraseUser(ANN)).rejects.toMatchObject({
      status: 403,
    });
  }
  const tenant = as({ scope: 'north' });
  await expect(
    tenant.send('DELETE', '/users/bob', { query: { dryrun: true } }),
  ).rejects.toMatchObject({ status: 400 });
  expect(await tenant.eraseUser(ANN, { dryRun: true })).toEqual({ records: RECORDS });
  expect(await left()).toEqual([1, 1, 1]);
  expect(await tenant.eraseUser(ANN)).toEqual({ records: RECORDS });
  expect(await left()).toEqual([0, 1, 1]);
});
