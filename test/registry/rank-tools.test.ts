import { toolRanker } from '../../src/registry/rank-tools.js';

const rankTools = (tools, queries) =>
  toolRanker(tools)(queries).map(({ tool, strengths }) => ({
    tool,
    strength: Math.max(...strengths.values()),
  }));

const TOOLS = [
  { name: 'list_issues', description: 'List the issues of a project.' },
  { name: 'close_issue', description: 'Close an issue.' },
  { name: 'get_issue', description: 'Show one.' },
  { name: 'getIssue', description: 'Get an issue. Gets issues by number.' },
  { name: 'parseHTMLTable' },
  { name: 'syncGitHub' },
  { name: 'op1', title: 'Weather forecast' },
  { name: 'op2', inputSchema: { properties: { postalCode: { description: 'In Canada' } } } },
  { name: 'op3', inputSchema: { properties: { odd: null } }, description: 'Resize an image.' },
  { name: 'about' },
];
const ranked = (...queries) => rankTools(TOOLS, queries).map(({ tool }) => tool.name);

test.each([
  ['html', 'parseHTMLTable'],
  ['github', 'syncGitHub'],
  ['forecasts', 'op1'],
  ['waether', 'op1'],
  ['postal code', 'op2'],
  ['canada', 'op2'],
  ['photo', 'op3'],
  ['about', 'about'],
])('%j finds only %s', (query, name) => {
  expect(ranked(query)).toEqual([name]);
});

test('nonsense, filler and empty input find nothing', () => {
  expect(ranked('xqzvbnm', 'of the', ' ', '?')).toEqual([]);
  expect(ranked()).toEqual([]);
  expect(rankTools([], ['issue'])).toEqual([]);
});

test('an exact name comes first, and then the same name in another spelling', () => {
  expect(ranked('weather', 'get_issue').slice(0, 3)).toEqual(['get_issue', 'getIssue', 'op1']);
});

test('each query gets its share, and each tool appears once', () => {
  const names = ranked('issues', 'close issues', 'weather');
  expect(names.slice(0, 3)).toContain('op1');
  expect(names).toEqual([...new Set(names)]);
});

test('the best of a query has strength 1, and the others less', () => {
  const [best, ...others] = rankTools(TOOLS, ['closing issues']);
  expect(best).toEqual({ tool: TOOLS[1], strength: 1 });
  expect(others).toHaveLength(3);
  expect(others.every(({ strength }) => strength > 0 && strength < 1)).toBe(true);
});

test('only the start of a long description or query is read', () => {
  const padding = 'lorem '.repeat(10_000);
  const tools = [{ name: 'a', description: `apple ${padding} pear` }];
  expect(rankTools(tools, ['apple'])).toHaveLength(1);
  expect(rankTools(tools, ['pear', `${'x '.repeat(1000)} apple`])).toEqual([]);
});
