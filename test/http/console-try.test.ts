// Try builds its form from a tool's schema.
import { consoles } from '../support/console.js';
import { needs } from '../support/needs.js';
import { mcpServer, tool } from '../support/servers.js';

const text = { type: 'string' };
const object = (properties, ...required) => ({ type: 'object', properties, required });
const ref = (name) => ({ $ref: `#/$defs/${name}` });
const orNull = (schema) => ({ anyOf: [schema, { type: 'null' }] });

needs('chromium').describe("the console's Try", () => {
  const { open } = consoles();

  async function trying(inputSchema, content, look) {
    const server = await mcpServer({
      tools: [tool('order', { inputSchema })],
      call: () => ({ content }),
    });
    const opened = await open([], look);
    await opened.api.create('shop', { mcpServers: [{ name: 'desk', url: server.url }] });
    await opened.signIn('agents/shop/servers/desk');
    await opened.press('Try order');
    return { ...opened, server };
  }

  test('takes nested values on a phone, and brings the result into view', async () => {
    const properties = {
      customer: ref('Customer'),
      speed: { allOf: [ref('Speed')] },
      floor: { ...orNull({ enum: [1, 2] }), default: null },
      lines: { type: 'array', items: object({ sku: text, count: { type: 'integer' } }, 'sku') },
      gift: orNull(object({ greeting: text }, 'greeting')),
      insured: { type: 'boolean' },
      signed: { type: 'boolean', default: true },
      coupon: { type: ['string', 'null'] },
    };
    const $defs = {
      Customer: object({ surname: text, referrer: ref('Customer') }, 'surname'),
      Speed: { enum: ['slow', 'fast'], description: 'How soon' },
    };
    const { page, press, see, server, faults } = await trying(
      { ...object(properties, 'customer', 'speed', 'coupon'), $defs },
      [
        { type: 'resource', resource: { uri: 'shop://receipt', text: '<b>Paid</b>' } },
        { type: 'resource', resource: { uri: 'shop://csv', mimeType: 'text/csv', blob: 'YSxi' } },
        { type: 'resource', resource: { uri: 'shop://pdf', blob: 'YSxi' } },
        { type: 'resource_link', uri: 'shop://track', name: 'Tracking' },
      ],
      { viewport: { width: 360, height: 640 } },
    );
    await see('speed * How soon');
    expect(await page.locator('form .field:has(:required) > span').allTextContents()).toEqual([
      'surname * ',
      'speed * How soon',
    ]);
    await page.getByLabel('speed').selectOption('fast');
    await page.getByLabel('floor').selectOption({ label: '2' });
    await page.getByLabel('insured').selectOption('No');
    for (const sku of ['dropped', 'kept']) {
      await press('Add to lines');
      await page.getByLabel('sku').last().fill(sku);
    }
    await press('Remove lines 1');
    await page.getByLabel('count').fill('3');
    await press('Fill in gift');
    await page.getByLabel('greeting').fill('Hello');
    await press('Leave out gift');
    await press('Fill in referrer');
    await page.getByLabel('surname').last().fill('Bell');
    await page.getByLabel('surname').first().fill('Ames');
    await page.keyboard.press('Enter');

    await see('<b>Paid</b>', 'try-nested');
    expect(server.calls.map((call) => call.arguments)).toEqual([
      {
        customer: { surname: 'Ames', referrer: { surname: 'Bell' } },
        speed: 'fast',
        floor: 2,
        lines: [{ sku: 'kept', count: 3 }],
        insured: false,
        coupon: null,
      },
    ]);
    const result = page.getByText('<b>Paid</b>');
    expect((await result.textContent()).split('\n')).toEqual([
      '[resource: shop://receipt]',
      '<b>Paid</b>',
      '[resource: shop://csv, text/csv]',
      'a,b',
      '[resource: shop://pdf, 3 bytes]',
      '[link: Tracking, shop://track]',
    ]);
    const isUncovered = (element) => {
      const { left, top, bottom } = element.getBoundingClientRect();
      return [top + 8, bottom - 8].every((y) => document.elementFromPoint(left + 8, y) === element);
    };
    expect(await result.evaluate(isUncovered)).toBe(true);
    expect(faults).toEqual([]);
  });

  test('takes as JSON what no field can hold', async () => {
    const properties = { note: text, anything: true, circle: ref('Circle'), lost: ref('Lost') };
    const { page, press, see, server, faults } = await trying(
      { ...object(properties), $defs: { Circle: ref('Circle') } },
      [{ type: 'text', text: 'Ordered' }],
    );
    for (const name of ['circle', 'lost']) await see(`${name} (as JSON)`);
    await page.getByLabel('anything').fill('{"a": 1}');
    await press('Edit as JSON');
    const all = page.getByLabel('Arguments');
    expect(JSON.parse(await all.inputValue())).toEqual({ anything: { a: 1 } });
    await all.fill('{"note": ""}');
    await press('Run');
    await see('Ordered');
    expect(server.calls).toEqual([{ name: 'order', arguments: { note: '' } }]);
    expect(faults).toEqual([]);
  });
});
