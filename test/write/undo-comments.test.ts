import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { configFile, configView, createPatchbay, memoryStore } from '../../src/index.js';
import { closing, tempDir } from '../support/cleanup.js';
import { MARKER } from '../support/servers.js';

const FILES = {
  'agent.yaml': `name: Sales
mcpServers:
  # The first.
  - name: a # short for accounts
    url: "https://a.example/mcp"

  # Ask Ann before changing it.
  - name: crm
    # It moved in May, with the key ${MARKER}.
    url: 'https://crm.example/mcp' # not the old one
    toolFilter: { mode: allow, tools: [read] } # nothing that writes
`,
  'agent.jsonc': `{
  "name": "Sales",
  "mcpServers": [
    // The first.
    { "name": "a", /* short for accounts */ "url": "https://a.example/mcp" },

    // Ask Ann before changing it.
    {
      "name": "crm",
      // It moved in May, with the key ${MARKER}.
      "url": "https://crm.example/mcp", // not the old one
      "toolFilter": { "mode": "allow", "tools": ["read"] } // nothing that writes
    }
  ]
}
`,
};

describe.each(Object.entries(FILES))('undo in %s', (name, text) => {
  function open(wrap = (file) => file) {
    const file = join(tempDir({ [name]: text }), name);
    const store = memoryStore();
    const patchbay = closing(createPatchbay({ home: tempDir(), store }));
    const { config } = patchbay.builder({ config: wrap(configFile(file)) });
    async function write(op, path, value) {
      const result = await config.patch({ operations: [{ op, path, value }], noVerify: true });
      expect(result).toMatchObject({ ok: true });
      return result.revision;
    }
    const undo = (revision) => config.undo({ revision, noVerify: true });
    return { config, store, file, write, undo, read: () => readFileSync(file, 'utf8') };
  }

  test.each(['/mcpServers/0', '/mcpServers/1', '/mcpServers/1/toolFilter', '/mcpServers'])(
    'gives back every byte after removing %s',
    async (path) => {
      const { write, undo, read } = open();
      await write('remove', path);
      await undo();
      expect(read()).toBe(text);
    },
  );

  test('does so in two steps, and through a view', async () => {
    const { write, undo, read } = open((file) => configView(file));
    await write('remove', '/mcpServers/0');
    await write('remove', '/mcpServers/0');
    await undo();
    await undo();
    expect(read()).toBe(text);
  });

  test('keeps the values and comments that came since', async () => {
    const { file, write, undo, read } = open();
    const revision = await write('remove', '/mcpServers/1');
    await write('add', '/mcpServers/-', { name: 'later', url: 'https://later.example/mcp' });
    const byHand = (old) => old.replace('Sales', 'Support').replace('The first.', 'Reworded.');
    writeFileSync(file, byHand(read()));
    await undo(revision);
    const upToLastComment = byHand(text).slice(0, byHand(text).indexOf('nothing that writes'));
    expect(read().slice(0, upToLastComment.length)).toBe(upToLastComment);
    expect(read()).toContain('https://later.example/mcp');
  });

  test('a comment is neither shown in the history nor stored in the clear', async () => {
    const { config, store, write } = open();
    await write('remove', '/mcpServers/1');
    const kept = [await config.history(), await store.list('default', 'revision', {})];
    expect(kept[1]).toHaveLength(1);
    expect(JSON.stringify(kept)).not.toContain(MARKER);
  });
});
