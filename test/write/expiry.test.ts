// What is remembered between calls, and when that ends.
import { jest } from '@jest/globals';
import { memoryStore } from '../../src/index.js';
import { exclusively } from '../../src/store/lease.js';
import { refusal, workbench } from '../support/builder.js';
import { cleanUp } from '../support/cleanup.js';
import { skipAhead } from '../support/clock.js';
import { MARKER, mcpServer } from '../support/servers.js';
import { stdioServer } from '../support/stdio.js';

const NEEDS_CONSENT = refusal('policy', 'consent_required');
const REMOVE = { op: 'remove', path: '/mcpServers/0' };

test('a consent is spent by the write that it was for', async () => {
  const { url } = await mcpServer();
  const bench = workbench({ mcpServers: [{ name: 'a', url, approval: { mode: 'global' } }] });
  const path = '/mcpServers/0/approval';
  const { requestId } = await bench.patch({ op: 'remove', path });
  await bench.builder.answer(requestId, { approved: true });
  expect(await bench.patch({ op: 'remove', path })).toMatchObject({ ok: true });
  await bench.patch({ op: 'add', path, value: { mode: 'global' } });
  expect(await bench.patch({ op: 'remove', path })).toMatchObject(NEEDS_CONSENT);
});

test('a consent that is not spent lasts half an hour', async () => {
  const bench = workbench();
  await bench.builder.answer((await bench.verify(stdioServer())).requestId, { approved: true });
  expect(await bench.verify(stdioServer())).toMatchObject({ ok: true });
  skipAhead(29);
  expect(await bench.verify(stdioServer())).toMatchObject({ ok: true });
  skipAhead(2);
  expect(await bench.verify(stdioServer())).toMatchObject({ code: 'consent_required' });
});

test.each([
  [14, { ok: true }],
  [16, refusal('verify', 'unreachable')],
])('a write %i minutes after a verification gives %j', async (minutes, result) => {
  const { url, close } = await mcpServer();
  const bench = workbench();
  await bench.verify({ name: 'a', url });
  close();
  skipAhead(minutes);
  expect(await bench.add({ name: 'a', url })).toMatchObject(result);
});

test('a failed verification ends an earlier success', async () => {
  const { url, close } = await mcpServer();
  const bench = workbench();
  await bench.verify({ name: 'a', url });
  close();
  await bench.verify({ name: 'a', url });
  expect(await bench.add({ name: 'a', url })).toMatchObject(refusal('verify', 'unreachable'));
});

test('an entry that was written by hand gets no credential of another server', async () => {
  const [own, other] = [await mcpServer(), await mcpServer()];
  const bench = workbench({});
  const credential = await bench.bearer(own.url, MARKER);
  const { configHash } = await bench.read();
  const mcpServers = [{ name: 'a', url: other.url, credential }];
  await bench.options.config.compareAndSwap(configHash, { mcpServers });
  const value = { mode: 'allow', tools: ['read'] };
  expect(await bench.patch({ op: 'add', path: '/mcpServers/0/toolFilter', value })).toMatchObject(
    refusal('policy', 'credential_not_allowed'),
  );
  expect(other.requests).toHaveLength(0);
});

test('the filter of a removed server is forgotten once a person has added it without one', async () => {
  const { url } = await mcpServer();
  const bench = workbench({ mcpServers: [{ name: 'a', url, approval: { mode: 'global' } }] });
  await bench.patch(REMOVE);
  await bench.builder.answer((await bench.add({ name: 'a', url })).requestId, { approved: true });
  expect(await bench.add({ name: 'a', url })).toMatchObject({ ok: true });
  await bench.patch(REMOVE);
  expect(await bench.add({ name: 'a', url })).toMatchObject({ ok: true });
});

test('a lock is held for as long as its work takes', async () => {
  jest.useFakeTimers();
  cleanUp.push(() => jest.useRealTimers());
  const where = { store: memoryStore(), scope: 'default' };
  const heldAfter = (ms) =>
    jest.advanceTimersByTimeAsync(ms).then(() => where.store.list('default', 'lease'));
  expect(await exclusively(where, 'job', () => heldAfter(60_000))).toHaveLength(1);
  expect(await heldAfter(0)).toHaveLength(0);
});
