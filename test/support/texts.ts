// Servers that deal in JSON text, since parsing would change the numbers that are tested.
import { text } from 'node:stream/consumers';
import { listen } from './servers.js';

/**
 * Gives the reply to a message, or nothing. A call gets its own arguments back as structured
 * content, after `waitMs` and padded by `pad` characters. It also runs in a process of its own.
 */
async function replyTo(line, schema, idLast) {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined) return undefined;
  const { pad = 0, waitMs = 0 } = params?.arguments ?? {};
  await new Promise((done) => setTimeout(done, waitMs));
  const sent = /"arguments":(\{[^{}]*\})/.exec(line)?.[1];
  const result = {
    initialize:
      '{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"s","version":"1"}}',
    'tools/list': `{"tools":[{"name":"echo","inputSchema":${schema}}]}`,
    'tools/call': `{"content":[{"type":"text","text":"ok${'x'.repeat(pad)}","annotations":{"priority":0.80000000000000004}}],"structuredContent":${sent}}`,
  }[method];
  const outcome = result ? `"result":${result}` : '"error":{"code":-32601,"message":"No"}';
  const head = `"jsonrpc":"2.0","id":${JSON.stringify(id)}`;
  return idLast ? `{${outcome},${head}}` : `{${head},${outcome}}`;
}

export const WAYS = ['stdio', 'json', 'events', 'sse'];

/** The entry of a server `s` with the tool `echo`, reached in one of the `WAYS`. */
export async function echoEntry(way, { schema = '{"type":"object"}', idLast = false } = {}) {
  if (way === 'stdio') {
    const code = `require('readline').createInterface({ input: process.stdin }).on('line', (line) =>
      (${replyTo})(line, ${JSON.stringify(schema)}, ${idLast}).then((r) => r && console.log(r)));`;
    return { name: 's', transport: 'stdio', command: process.execPath, args: ['-e', code] };
  }
  const eventStream = { 'content-type': 'text/event-stream' };
  let stream;
  const { origin } = await listen(async (request, response) => {
    if (request.method === 'GET' && way === 'sse') {
      stream = response.writeHead(200, eventStream);
      return stream.write('event: endpoint\ndata: /messages\n\n');
    }
    if (request.method !== 'POST') return response.writeHead(405).end();
    const line = await text(request);
    if (way === 'sse') response.writeHead(202).end();
    const reply = await replyTo(line, schema, idLast);
    if (way === 'sse') return reply && stream.write(`event: message\r\ndata: ${reply}\r\n\r\n`);
    if (!reply) return response.writeHead(202).end();
    if (way === 'events') return response.writeHead(200, eventStream).end(`data: ${reply}\n\n`);
    response.writeHead(200, { 'content-type': 'application/json' }).end(reply);
  });
  return { name: 's', url: `${origin}/mcp`, transport: way === 'sse' ? 'sse' : 'streamableHttp' };
}
