import { listenFetch } from './servers.js';

export const record = (
  name,
  { url = `https://${name.replace(/\W/g, '-')}.example/mcp`, version = '1', ...official } = {},
) => ({
  server: { name, version, description: 'A server.', remotes: [{ type: 'streamable-http', url }] },
  _meta: {
    'io.modelcontextprotocol.registry/official': { status: 'active', isLatest: true, ...official },
  },
});

export function page(records, url) {
  const from = Number(new URL(url, 'http://localhost').searchParams.get('cursor'));
  return {
    servers: records.slice(from, from + 100),
    metadata: { nextCursor: from + 100 < records.length ? String(from + 100) : undefined },
  };
}

export const registryServer = (records) =>
  listenFetch((request) => Response.json(page(records, request.url)));
