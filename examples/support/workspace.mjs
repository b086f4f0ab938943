import { copyFileSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { startNotesServer } from './notes-server.mjs';

/** A copy of the example agent, a temporary home and the notes server, with the options that lead to them. */
export async function openWorkspace() {
  const home = mkdtempSync(join(tmpdir(), 'patchbay-example-'));
  process.on('exit', () => rmSync(home, { recursive: true, force: true }));
  const file = join(home, 'agent.jsonc');
  copyFileSync(new URL('../agent.jsonc', import.meta.url), file);
  const server = await startNotesServer();
  // A model reaches only public addresses, unless the operator lists a host.
  return {
    file,
    server,
    options: { home, sources: [server.catalog], network: { allowHosts: [server.host] } },
  };
}
