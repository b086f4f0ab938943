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
    // `require` must give the module itself, which may be a function, and not its namespace.
    plugin.onLoad({ filter: /./, namespace: 'builtin' }, ({ path }) => ({
      contents: `import builtin from 'node:${path.replace('node:', '')}'; module.exports = builtin;`,
    }));
  },
};

// We send only text, over HTTP/1.1. undici's code for forms and HTTP/2 would be most of the bundle.
export const leanUndici = {
  name: 'lean-undici',
  setup(plugin) {
    const filter = /undici.lib.(web.fetch.body|dispatcher.client-h2)\.js$/;
    plugin.onLoad({ filter }, () => ({ contents: '' }));
    // It would import `node:sqlite`, which Node 20 lacks. Nothing that we use needs the answer.
    plugin.onLoad({ filter: /undici.lib.util.runtime-features\.js$/ }, () => ({
      contents: 'exports.runtimeFeatures = { has: () => false };',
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
      plugins: [importBuiltins, leanUndici],
      logLevel: 'warning',
    });
  }
}
