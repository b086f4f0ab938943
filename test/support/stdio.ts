/**
 * The entry of a small stdio server. `before` is code that runs first, and `each` runs for every message `m`
 * and may return early to swallow it.
 */
export function stdioServer({ before = '', each = '', description = '"x"' } = {}) {
  const code = `const fs = require('fs'); ${before};
    const send = (m) => console.log(JSON.stringify({ jsonrpc: '2.0', ...m }));
    require('readline').createInterface({ input: process.stdin }).on('line', (line) => {
      const m = JSON.parse(line); ${each};
      const result = {
        initialize: { protocolVersion: '2025-06-18', capabilities: { tools: {} }, serverInfo: { name: 's', version: '1' } },
        'tools/list': { tools: [{ name: 'read', description: ${description}, inputSchema: { type: 'object' } }] },
        'tools/call': { content: [{ type: 'text', text: String(process.pid) }] },
      }[m.method];
      if ('id' in m) send(result ? { id: m.id, result } : { id: m.id, error: { code: -32601, message: 'no' } });
    });`;
  return { name: 'local', transport: 'stdio', command: process.execPath, args: ['-e', code] };
}
