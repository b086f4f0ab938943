// The worker thread exists only in the build, so these run the built library in a process.
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import YAML from 'yaml';
import { tempDir } from '../support/cleanup.js';

const mcpServers = Array.from({ length: 1000 }, (_, i) => ({
  name: `s${i}`,
  url: `https://s${i}.example/mcp`,
  toolFilter: { mode: 'allow', tools: ['read', 'write', 'search'] },
}));
const yaml = `# kept\n${YAML.stringify({ name: 'old', mcpServers })}`;
const jsonc = `// kept\n${JSON.stringify({ name: 'old', mcpServers }, null, 2)}`;

const PROGRAM = `
  import { configFile, configHash } from '${pathToFileURL(resolve('dist/index.js'))}';
  let threads = 0;
  process.on('worker', () => threads++);
  const file = configFile(process.argv[1]);
  const error = await file
    .read()
    .then((config) => file.compareAndSwap(configHash(config), { ...config, name: 'new' }))
    .then(() => undefined, ({ name, code, details }) => ({ name, code, details }));
  console.log(JSON.stringify({ threads, error }));`;

function rename(name, content) {
  const file = join(tempDir({ [name]: content }), name);
  const printed = execFileSync(process.execPath, ['--input-type=module', '-e', PROGRAM, file]);
  return { ...JSON.parse(String(printed)), text: readFileSync(file, 'utf8') };
}

test.each([
  ['large.yaml', 1, yaml],
  ['large.jsonc', 1, jsonc],
  ['small.yaml', 0, 'name: old\n'],
])('%s is edited in place, with %i threads', (name, threads, text) => {
  expect(rename(name, text)).toEqual({ threads, text: text.replace('old', 'new') });
});

test('a refusal from the thread keeps its code and hint', () => {
  expect(rename('large.yaml', `${yaml}name: again\n`).error).toEqual({
    name: 'PatchbayError',
    code: 'unreadable_file',
    details: { hint: expect.stringContaining('Mend that line') },
  });
});
