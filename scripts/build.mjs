// Builds the library with tsc, and bundles the command and the console with esbuild.
import { execFileSync } from 'node:child_process';
import { chmodSync, copyFileSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));
rmSync('dist', { recursive: true, force: true });

const tsc = join(dirname(createRequire(import.meta.url).resolve('typescript/package.json')), 'bin', 'tsc');
execFileSync(process.execPath, [tsc, '--project', 'tsconfig.build.json', '--noCheck'], { stdio: ['ignore', 2, 2] });

// Loading some hundred modules takes longer than most commands run, so the command is bundled, in lazy chunks.
const command = await build({
  entryPoints: { main: 'src/cli/main.ts' },
  outdir: 'dist/bin',
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20',
  minify: true,
  metafile: true,
  mainFields: ['module', 'main'],
  external: ['libsql', 'pg', 'undici'],
  banner: { js: "import{createRequire as __r}from'node:module';const require=__r(import.meta.url);" },
  logLevel: 'warning',
});
writeFileSync(
  'dist/bin/patchbay.js',
  `#!/usr/bin/env node
process.getBuiltinModule('node:module').enableCompileCache?.();
await import('./main.js');
`,
);
chmodSync('dist/bin/patchbay.js', 0o755);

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
for (const file of ['index.html', 'icon.svg']) copyFileSync(`src/console/${file}`, `dist/console/${file}`);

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
