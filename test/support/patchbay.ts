import { join } from 'node:path';
import { configFile, createPatchbay, memoryStore } from '../../src/index.js';
import { LOCAL } from './builder.js';
import { closing, tempDir } from './cleanup.js';

/** A patchbay with one agent in a fresh file, and all of its events. */
export function bay(document = { mcpServers: [] }, options = {}, files = {}) {
  const home = tempDir({ 'agent.json': document, ...files });
  const file = join(home, 'agent.json');
  const events = [];
  const onEvent = (event) => events.push(event);
  const store = memoryStore();
  const patchbay = closing(createPatchbay({ ...LOCAL, home, store, onEvent, ...options }));
  const config = configFile(file);
  const builder = patchbay.builder({ config });
  return { home, file, events, store, patchbay, config, builder, ...asModel(builder) };
}

/** A builder's tools as short calls. */
export function asModel({ tools }) {
  const read = () => tools.read_config.run();
  const patch = async (...operations) =>
    tools.patch_config.run({ operations, baseConfigHash: (await read()).configHash });
  const add = (value) => patch({ op: 'add', path: '/mcpServers/-', value });
  return { tools, read, patch, add, verify: tools.verify_mcp_server.run };
}
