import { existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { cleanUp, tempDir } from './cleanup.js';

const KEPT = /^PATCHBAY_(CORPUS|NO_SKIP|TEST_\w+)$/;
for (const name of Object.keys(process.env)) {
  if (
    (/^PATCHBAY_/.test(name) && !KEPT.test(name)) ||
    /^(\w+_proxy|(OPENAI|LANGSMITH|LANGCHAIN)_\w+|FORCE_COLOR|NODE_EXTRA_CA_CERTS)$/i.test(name)
  ) {
    delete process.env[name];
  }
}

// Each test has a new home, in which every command would be compiled anew.
const compileCache = fileURLToPath(new URL('../../.cache/compiled', import.meta.url));

const home = tempDir();
const log = join(home, 'strays');
Object.assign(process.env, {
  PATCHBAY_HOME: home,
  NODE_COMPILE_CACHE: compileCache,
  BROWSER: 'none',
  LOOPBACK_LOG: log,
  NODE_OPTIONS: `--require ${JSON.stringify(fileURLToPath(new URL('loopback.cjs', import.meta.url)))}`,
});

let before = 0;
beforeEach(() => {
  before = cleanUp.length;
});

async function unwindTo(length) {
  while (cleanUp.length > length) await cleanUp.pop()();
}

afterEach(async () => {
  await unwindTo(before);
  const strays = [
    ...globalThis.strays.splice(0),
    ...(existsSync(log) ? [readFileSync(log, 'utf8')] : []),
  ];
  rmSync(log, { force: true });
  if (strays.length > 0) throw new Error(`This test tried to leave loopback: ${strays.join(', ')}`);
});
afterAll(() => unwindTo(0));
