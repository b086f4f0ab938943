import { symlinkSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { anchoredAt, policyReader } from '../../src/policy/operator/active.js';
import { tempDir } from '../support/cleanup.js';

const grants = async (sandboxes, server = { bundle: 'kit' }) =>
  (await policyReader(sandboxes.map((sandbox) => ({ sandbox })))({})).grantsFor(server);
const NOTHING = { network: false, read: [], write: [] };

test('no policy loosens another, in either order', async () => {
  const wide = { network: true, read: ['/a'], write: ['/b'] };
  const narrow = { read: ['/b/x', '/c'], write: ['/a/y', '/b/z'] };
  for (const both of [
    [wide, narrow],
    [narrow, wide],
  ]) {
    const { network, read, write } = await grants(both);
    expect([network, read.toSorted(), write]).toEqual([false, ['/a/y', '/b/x', '/b/z'], ['/b/z']]);
  }
  expect(await grants([true, wide])).toEqual(NOTHING);
  expect(await grants([false, true, undefined])).toEqual(NOTHING);
  expect(await grants([false, undefined])).toBeUndefined();
});

test("a link does not carry one policy's grant out of another's", async () => {
  const [inside, outside] = [tempDir(), tempDir()];
  symlinkSync(outside, join(inside, 'link'));
  expect(await grants([{ read: [inside] }, { read: [join(inside, 'link')] }])).toEqual(NOTHING);
});

test('a server has other values by its bundle or its exact command', async () => {
  const servers = [
    { bundle: 'kit', network: true },
    { serverCommand: ['node', 'a.js'], read: [] },
  ];
  const of = (server) => grants([{ read: ['/a'], servers }], server);
  expect(await of({ bundle: 'kit' })).toEqual({ network: true, read: ['/a'], write: [] });
  expect(await of({ command: 'node', args: ['a.js'] })).toEqual(NOTHING);
  expect(await of({ name: 'kit', command: 'node' })).toEqual({ ...NOTHING, read: ['/a'] });
  expect(await of({ url: 'https://a.example' })).toBeUndefined();
});

test("a file's paths are meant from its folder", async () => {
  const given = { read: ['data', '~/x'], servers: [{ bundle: 'kit', write: ['.'] }] };
  expect(await grants([anchoredAt('/p', { sandbox: given }).sandbox])).toEqual({
    network: false,
    read: ['/p/data', join(homedir(), 'x')],
    write: ['/p'],
  });
});

test.each([{ netwrok: true }, { servers: [{ serverName: 'a' }] }, { sandboxCommand: 'sh' }, 'on'])(
  '%j denies all',
  (sandbox) => expect(grants([sandbox])).rejects.toMatchObject({ code: 'policy_denied' }),
);
