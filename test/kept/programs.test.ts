// Programs written against a release, run against today's built package. They are never edited:
// when one fails, mend the product.
import { createHash } from 'node:crypto';
import { cpSync, mkdirSync, readdirSync, readFileSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { tempDir } from '../support/cleanup.js';
import { root } from '../support/needs.js';
import { BIN, node } from '../support/processes.js';

const kept = join(root, 'test/kept/programs/v1');
const tsc = join(root, 'node_modules/typescript/bin/tsc');

/** A copy of a kept folder, with the built package and the programs' other imports installed. */
function installed(folder) {
  const dir = tempDir({ 'package.json': { type: 'module' } });
  cpSync(join(kept, folder), dir, { recursive: true });
  const modules = join(dir, 'node_modules');
  mkdirSync(join(modules, '.bin'), { recursive: true });
  for (const name of readdirSync(join(root, 'node_modules'))) {
    if (!name.startsWith('.')) symlinkSync(join(root, 'node_modules', name), join(modules, name));
  }
  symlinkSync(root, join(modules, 'mcp-patchbay'));
  symlinkSync(BIN, join(modules, '.bin/patchbay'));
  const env = { PATCHBAY_HOME: join(dir, 'home') };
  return { dir, run: (...args) => node(args, { cwd: dir, env }).done };
}

test('the kept programs are as they were released', () => {
  const hash = createHash('sha256');
  for (const name of readdirSync(kept, { recursive: true }).sort()) {
    const file = join(kept, name);
    if (statSync(file).isFile()) hash.update(name).update(readFileSync(file));
  }
  expect(hash.digest('hex')).toBe(
    'c8de770f326a32127d09244ebdae5f94e019f9d0c80b10a87943891725459812',
  );
});

const CONNECTED = /notes is connected\.\n[\s\S]*The server said: {"saved":1}/;

test.each([
  ['demo.mjs', /Refused: .*create_note[\s\S]*"name": "notes"[\s\S]*"words":3/],
  ['ai-sdk.mjs', CONNECTED],
  ['langchain.mjs', CONNECTED],
  ['plain-api.mjs', CONNECTED],
  ['n8n-host.mjs', /north: notes is connected\.\nsouth, .*: unknown_credential/],
])('the released example %s runs', async (file, printed) => {
  const result = await installed('examples').run(file);
  expect(result).toMatchObject({ code: 0, stderr: '', stdout: expect.stringMatching(printed) });
});

test('the released examples compile', async () => {
  const result = await installed('examples').run(tsc, '--project', '.');
  expect(result).toMatchObject({ code: 0, stdout: '' });
});

test('a strict consumer of every subpath compiles and runs', async () => {
  const { run } = installed('package');
  expect(await run(tsc, '--project', '.')).toMatchObject({ code: 0, stdout: '' });
  expect(await run('consumer.js')).toMatchObject({ code: 0, stderr: '' });
});

test('a script that drives the command runs', async () => {
  const { dir, run } = installed('package');
  cpSync(join(kept, 'examples/bundles/text.yaml'), join(dir, 'text.yaml'));
  expect(await run('use.mjs')).toMatchObject({ code: 0, stderr: '' });
});
