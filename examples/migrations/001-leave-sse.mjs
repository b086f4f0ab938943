import { defineMigration, moveUrl } from 'mcp-patchbay';

export default defineMigration({
  id: '001-leave-sse',
  description: 'The CRM retires its SSE endpoint.',
  up: moveUrl({
    from: 'https://crm.example/sse',
    to: 'https://crm.example/mcp',
    transport: 'streamableHttp',
  }),
});
