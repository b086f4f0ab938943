import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { configFile, createPatchbay, memoryStore } from '../../src/index.js';
import { closing, tempDir } from './cleanup.js';

export const LOCAL = { network: { allowHosts: ['127.0.0.1', 'localhost'] } };

export const verify = (entry, options) =>
  closing(createPatchbay({ ...LOCAL, store: memoryStore(), ...options })).verify(
    typeof entry === 'string' ? { url: entry } : entry,
    options,
  );

export const names = ({ tools, ...failure }) => tools?.map(({ name }) => name) ?? failure;
export const codes = (list) => list.map(({ code }) => code);
export const append = (value) => ({ op: 'add', path: '/mcpServers/-', value });

/** A builder over a fresh file, with each tool as a short call. */
export function workbench(config = { name: 'agent' }, { fileName = 'agent.json', ...more } = {}) {
  const home = tempDir(config === null ? {} : { [fileName]: config });
  const file = join(home, fileName);
  const options = { ...LOCAL, home, store: memoryStore(), config: configFile(file, more), ...more };
  const patchbay = closing(createPatchbay(options));
  const builder = patchbay.builder(options);
  const { tools } = builder;
  const read = () => tools.read_config.run();
  const patch = async (...operations) =>
    tools.patch_config.run({ operations, baseConfigHash: (await read()).configHash });
  return {
    home,
    file,
    options,
    patchbay,
    builder,
    tools,
    read,
    patch,
    add: (entry) => patch(append(entry)),
    verify: tools.verify_mcp_server.run,
    askCredential: tools.ask_credential.run,
    search: (...queries) => tools.search_mcp_servers.run({ queries }),
    bearer: async (url, secret) =>
      (await builder.credentials.add({ type: 'httpBearerAuth', url, secret })).id,
    text: () => readFileSync(file, 'utf8'),
    servers: async () => (await options.config.read()).mcpServers,
  };
}

/** Matches a refusal of patch_config by its stage and its first error. */
export const refusal = (stage, code, more = {}) => ({
  ok: false,
  stage,
  errors: expect.arrayContaining([expect.objectContaining({ code, ...more })]),
});

/** What a model's new entry is given at a server with the usual three tools. */
export const SUGGESTED = {
  toolFilter: { mode: 'allow', tools: ['read', 'write', 'erase'] },
  approval: { mode: 'selected', tools: ['write', 'erase'] },
};
