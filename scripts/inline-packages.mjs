// Some dependencies break a host's plain bundle. The library imports each through one file, which
// is replaced here by the package's code as an ES module that has no `require`.

import { readdirSync } from 'node:fs';
import { isBuiltin } from 'node:module';
import { resolve } from 'node:path';
import { build } from 'esbuild';

const importBuiltins = {
  name: 'import-builtins',
  setup(plugin) {
    plugin.onResolve({ filter: /^[\w:/]+$/ }, ({ path, kind }) =>
      kind === 'require-call' && isBuiltin(path) ? { path, namespace: 'builtin' } : undefined,
    );
    plugin.onLoad({ filter: /./, namespace: 'builtin' }, ({ path }) => ({
      contents: `export * from 'node:${path.replace('node:', '')}';`,
    }));
  },
};

export async function inlinePackages(folder) {
  for (const name of readdirSync(folder).filter((each) => each.endsWith('.js'))) {
    const file = resolve(folder, name);
    await build({
      entryPoints: [file],
      outfile: file,
      allowOverwrite: true,
      bundle: true,
      format: 'esm',
      platform: 'node',
      target: 'node20',
      mainFields: ['module', 'main'],
      plugins: [importBuiltins],
      logLevel: 'warning',
    });
  }
}
