import { join } from 'node:path';
import Database from 'libsql';
import { append } from '../support/builder.js';
import { project } from '../support/in-process.js';
import { mcpServer } from '../support/servers.js';

test.each(['add URL --name a', 'update old --url URL', 'patch -', 'import .cursor/mcp.json'])(
  '`%s` prints a warning that only the write itself meets',
  async (words) => {
    const [old, { url }] = [await mcpServer(), await mcpServer()];
    const cli = project({ '.cursor/mcp.json': { mcpServers: { a: { url } } } });
    await cli.run(`add ${old.url} --name old`);
    const store = new Database(join(cli.home, 'patchbay.db'));
    for (const event of ['INSERT', 'UPDATE']) {
      store.exec(`CREATE TRIGGER full_${event} BEFORE ${event} ON patchbay_records
      WHEN NEW.kind = 'pins' BEGIN SELECT RAISE(ABORT, 'no room'); END`);
    }
    store.close();
    const input = JSON.stringify([append({ name: 'a', url })]);
    const { code, stdout } = await cli.run(words.replace('URL', url), { input });
    expect([
      code,
      stdout.match(/warning: The config was written, but not its pins/g)?.length,
    ]).toEqual([0, 1]);
  },
);
