import { hosting } from '../support/clients.js';
import { corpus, needs } from '../support/needs.js';

needs('corpus', 'python3', 'go', 'jq').test(
  "the MCP Scripts schema's seven examples load, and those that need no network run",
  async () => {
    const { tools, value } = await hosting({
      'kit.json': Object.assign({}, ...corpus('mcp-scripts.schema.json').examples),
    });
    expect(await tools()).toHaveLength(7);
    expect(await value('greet-user', { name: 'you' })).toEqual({ message: 'Hello, you!' });
    expect(await value('analyze-data', { numbers: '1, 3' })).toEqual({
      count: 2,
      sum: 4,
      average: 2,
    });
    expect(await value('calculate', { a: 2, b: 3 })).toEqual({ sum: 5, product: 6 });
    expect(await value('process-json-with-jq', { json: '{"data": [1, 2]}' })).toBe(2);
  },
  180_000,
);
