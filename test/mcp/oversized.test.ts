import { bay } from '../support/patchbay.js';
import { echoEntry, WAYS } from '../support/texts.js';

const cases = WAYS.flatMap((way) => [false, true].map((idLast) => ({ way, idLast })));

test.each(cases)('an oversized reply fails only its own call: %j', async ({ way, idLast }) => {
  const { patchbay } = bay(undefined, { limits: { replyBytes: 100_000 } });
  const agent = await patchbay.connect({ mcpServers: [await echoEntry(way, { idLast })] });
  const { run } = agent.tools.s_echo;
  const [slow, large, ...near] = await Promise.all([
    run({ waitMs: 300 }),
    run({ pad: 500_000 }),
    run({ pad: 99_000 }),
    run({ pad: 99_000 }),
  ]);
  expect(slow).toMatchObject({ ok: true, structuredContent: { waitMs: 300 } });
  expect(large.code).toBe('too_large');
  expect(large.content[0].text).toContain('may have been carried out');
  expect(near.map(({ ok }) => ok)).toEqual([true, true]);
});
