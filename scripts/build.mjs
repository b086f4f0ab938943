// Builds the library with tsc, and bundles the command and the console with esbuild.

import { execFileSync } from 'node:child_process';
import { chmodSync, copyFileSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { dropUnreachedTypes } from './drop-types.mjs';
import { inlinePackages, leanUndici } from './inline-packages.mjs';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));
rmSync('dist', { recursive: true, force: true });

const tsc = join(
  dirname(createRequire(import.meta.url).resolve('typescript/package.json')),
  'bin',
  'tsc',
);
execFileSync(process.execPath, [tsc, '--project', 'tsconfig.build.json', '--noCheck'], {
  stdio: ['ignore', 2, 2],
});

await inlinePackages('dist/system/inlined');
dropUnreachedTypes(tsc);

const { openApiDocument } = await import('../dist/http/openapi.js');
const openApi = `export const openApiDocument = () => (${JSON.stringify(openApiDocument())});\n`;
writeFileSync('dist/http/openapi.js', openApi);
const finishedOpenApi = {
  name: 'finished-openapi',
  setup(plugin) {
    plugin.onLoad({ filter: /src.http.openapi\.ts$/ }, () => ({ contents: openApi }));
  },
};

const { projectJsonSchema } = await import('../dist/clients/project/schema.js');
writeFileSync('dist/patchbay.schema.json', `${JSON.stringify(projectJsonSchema(), null, 2)}\n`);

// What stays outside the bundle is required and not imported, which spares the command the ES module loader.
const requireOutside = {
  name: 'require-outside',
  setup(plugin) {
    plugin.onResolve({ filter: /^(node:.*|libsql|pg)$/ }, ({ path, kind }) =>
      kind === 'dynamic-import' ? { path, namespace: 'outside' } : { path, external: true },
    );
    plugin.onLoad({ filter: /./, namespace: 'outside' }, ({ path }) => ({
      contents: `module.exports = require('${path}');`,
    }));
  },
};

// Half of zod is its messages in other languages, which the command never selects.
const englishZod = {
  name: 'english-zod',
  setup(plugin) {
    plugin.onLoad({ filter: /zod.v4.locales.index\.js$/ }, () => ({
      contents: "export { default as en } from './en.js';",
    }));
  },
};

const forNode = {
  bundle: true,
  format: 'cjs',
  platform: 'node',
  target: 'node20',
  define: { 'import.meta.url': '__url' },
  banner: { js: "'use strict';const __url=require('node:url').pathToFileURL(__filename).href;" },
  logLevel: 'warning',
};

// Loading some hundred modules takes longer than most commands run, so the command is one file.
// A part behind `import()` is still evaluated only when it is first used.
const command = await build({
  ...forNode,
  entryPoints: ['src/cli/main.ts'],
  outfile: 'dist/bin/main.cjs',
  minify: true,
  metafile: true,
  mainFields: ['module', 'main'],
  plugins: [requireOutside, englishZod, leanUndici, finishedOpenApi],
});
await build({
  ...forNode,
  entryPoints: ['src/cli/bin.ts'],
  outfile: 'dist/bin/patchbay.cjs',
  banner: { js: `#!/usr/bin/env node\n${forNode.banner.js}` },
});
chmodSync('dist/bin/patchbay.cjs', 0o755);
// The command looks for the worker thread's file beside itself, and shares the library's.
writeFileSync('dist/bin/config-text-worker.js', "import '../config/edit/config-text-worker.js';\n");

const page = await build({
  entryPoints: { app: 'src/console/main.tsx' },
  outdir: 'dist/console',
  bundle: true,
  format: 'esm',
  target: 'es2022',
  minify: true,
  metafile: true,
  logLevel: 'warning',
});
for (const file of ['index.html', 'icon.svg'])
  copyFileSync(`src/console/${file}`, `dist/console/${file}`);

const bundled = Object.keys({ ...command.metafile.inputs, ...page.metafile.inputs }).flatMap(
  (input) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(input)?.[0] ?? [],
);
const notices = [...new Set(bundled)].sort().map((folder) => {
  const { name, version, license } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
  const file = readdirSync(folder).find((each) => /^licen[cs]e/i.test(each));
  return `${name} ${version} (${license})\n\n${file ? readFileSync(join(folder, file), 'utf8') : ''}`;
});
writeFileSync('dist/THIRD-PARTY-LICENSES.txt', notices.join(`\n${'-'.repeat(80)}\n`));
writeFileSync('dist/.stamp', '');
