import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';

/** What a test pushes here runs after that test; what a file pushes outside a test runs after the file. */
export const cleanUp = [];

export function closing(resource) {
  cleanUp.push(() => resource.close());
  return resource;
}

/** A fresh folder with these files. A value that is neither text nor bytes is written as JSON. */
export function tempDir(files = {}) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'patchbay-test-')));
  cleanUp.push(() => rmSync(folder, { recursive: true, force: true, maxRetries: 3 }));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    const isRaw = typeof content === 'string' || Buffer.isBuffer(content);
    writeFileSync(join(folder, name), isRaw ? content : `${JSON.stringify(content, null, 2)}\n`);
  }
  return folder;
}

export function setEnv(variables) {
  const before = { ...process.env };
  Object.assign(process.env, variables);
  cleanUp.push(() => {
    for (const name of Object.keys(variables)) delete process.env[name];
    Object.assign(process.env, before);
  });
}
