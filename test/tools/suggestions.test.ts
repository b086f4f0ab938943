// What verify suggests must be safe to paste.
import { bay } from '../support/patchbay.js';
import { mcpServer, tool } from '../support/servers.js';

const CRM = {
  search_contacts: 'Finds contacts by name.',
  get_deal: 'Gives a deal with its contacts.',
  update_deal: 'Changes a deal. Look it up first.',
  close_deal: 'Closes a deal.',
  deal_escalate: 'Hands a deal to a manager.',
  delete_contact: 'Removes a contact that a search found.',
};
const crm = (marked) =>
  Object.entries(CRM).map(([name, description]) =>
    tool(name, {
      description,
      annotations: marked ? { readOnlyHint: /^(get|search)/.test(name) } : undefined,
    }),
  );
const writers = (names) => names.filter((name) => !/^(get|search)/.test(name));

describe.each([true, false])('with marks: %s', (marked) => {
  test.each([
    ['look up deals and contacts', []],
    ['deal', []],
    ['find closed deals', []],
    ['get the latest deal updates', []],
    ['read contacts but never update or delete them', []],
    ['delete deals', []],
    ['find and edit deals', ['update_deal']],
    ['I want to remove a contact', ['delete_contact']],
    ['closing deals', ['close_deal']],
    ['escalate a deal', ['deal_escalate']],
    ['update_deal', ['update_deal']],
  ])('%j suggests these tools that write: %j', async (query, expected) => {
    const { url } = await mcpServer({ tools: crm(marked) });
    const { suggested } = await bay().verify({ name: 'crm', url, queries: [query] });
    expect(writers(suggested.toolFilter.tools)).toEqual(expected);
    expect(suggested.toolFilter.tools.length).toBeGreaterThan(0);
  });
});

test.each([
  [{ mode: 'allow', tools: ['close_deal'] }, ['close_deal', 'get_deal']],
  [{ mode: 'exclude', tools: Object.keys(CRM).slice(1) }, ['search_contacts']],
])('for the filter %j, "read deals" keeps what the person chose', async (toolFilter, tools) => {
  const { url } = await mcpServer({ tools: crm(true) });
  const { verify } = bay({ mcpServers: [{ name: 'crm', url, toolFilter }] });
  const { suggested } = await verify({ name: 'crm', queries: ['read deals'] });
  expect(suggested).toEqual({ toolFilter: { mode: 'allow', tools } });
});

test('on a large server, each listed tool names its query, and nothing is padded', async () => {
  const others = Array.from({ length: 40 }, (_, i) => tool(`get_report_${i}`));
  const { url } = await mcpServer({ tools: [...others, tool('list_tables'), tool('drop_table')] });
  const page = await bay().verify({ name: 'db', url, queries: ['table', 'weather'] });
  expect(page.tools.map(({ name, matched }) => [name, matched])).toEqual([
    ['list_tables', ['table']],
    ['drop_table', ['table']],
  ]);
  expect(page.suggested.toolFilter.tools).toEqual(['list_tables']);
  expect(page.note).toContain('Nothing matches "weather".');
});
