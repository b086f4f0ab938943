// A host like n8n: a zod 3 agent schema, two tenants, and its own stores. Nothing is written to the local disk.
import { configHash, createPatchbay, memoryStore } from 'mcp-patchbay';
import { z } from 'zod3';
import { startNotesServer } from './support/notes-server.mjs';
import { connectScript } from './support/script.mjs';

const agentSchema = z.object({
  name: z.string().min(1),
  model: z.string(),
  mcpServers: z.array(z.object({ name: z.string(), url: z.string() }).passthrough()).max(20),
});

// These maps stand for the host's tables. `store` holds the rest; postgresStore would share it between processes.
/** @type {Map<string, import('mcp-patchbay').AgentConfig>} */
const agents = new Map();
/** @type {Map<string, Map<string, import('mcp-patchbay').Credential>>} */
const vaults = new Map();
const server = await startNotesServer();
const patchbay = createPatchbay({
  store: memoryStore(),
  agentSchema,
  sources: [server.catalog],
  network: { allowHosts: [server.host] },
});

/**
 * A builder is cheap, so the host makes one for each request.
 * @param {string} tenant
 */
function builderFor(tenant) {
  const vault = vaults.get(tenant) ?? new Map();
  vaults.set(tenant, vault);
  return patchbay.builder({
    scope: tenant,
    config: {
      id: 'assistant',
      read: async () => agents.get(tenant) ?? null,
      // In SQL: update agents set config = $next where id = $id and hash = $baseHash.
      async compareAndSwap(baseHash, next) {
        if (configHash(agents.get(tenant) ?? {}) !== baseHash) return false;
        agents.set(tenant, next);
        return true;
      },
    },
    credentials: {
      list: async () => [...vault.values()].map(({ secret: _secret, ...info }) => info),
      get: async (id) => vault.get(id),
      save: async (credential) => void vault.set(credential.id, credential),
      remove: async (id) => void vault.delete(id),
    },
    ask: () => ({ secret: server.token }),
  });
}

for (const tenant of ['north', 'south'])
  agents.set(tenant, { name: tenant, model: 'openai/gpt-5', mcpServers: [] });

// Register `builder.skill` and each tool's name, description, inputSchema and run in place of the host's own.
const north = builderFor('north');
/** @type {Record<string, import('mcp-patchbay').BuilderTool>} */
const tools = north.tools;
const script = connectScript('meeting notes');
let turn = script.next();
while (!turn.done) turn = script.next(await tools[turn.value[0]].run(turn.value[1]));
console.log(`north: ${turn.value}`);

const [{ id }] = await north.credentials.list();
const borrowed = await builderFor('south').tools.verify_mcp_server.run({
  name: 'n',
  url: server.url,
  credential: id,
});
console.log(`south, with the credential of north: ${borrowed.ok ? 'ok' : borrowed.code}`);
await patchbay.close();
server.close();
