import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, relative, sep } from 'node:path';
import { PRODUCT } from '../src/system/version.js';
import { root } from './support/needs.js';

// A folder imports only from those after it. `.` stands for the files directly in src/.
const LAYERS =
  'cli http console adapters . skills tools migrate write registry connect bundles credentials config schemas store system'.split(
    ' ',
  );
const src = join(root, 'src');
const layerOf = (path) => (path.includes(sep) ? path.split(sep)[0] : '.');
const imports = readdirSync(src, { recursive: true })
  .filter((file) => /\.tsx?$/.test(file))
  .flatMap((file) =>
    [...readFileSync(join(src, file), 'utf8').matchAll(/(?:from |import\()'([^']+)'/g)].map(
      ([, target]) => ({
        file,
        target,
      }),
    ),
  );

test('imports go one way', () => {
  const upward = imports.filter(({ file, target }) => {
    const to = relative(src, join(src, dirname(file), target));
    return target.startsWith('.') && LAYERS.indexOf(layerOf(to)) < LAYERS.indexOf(layerOf(file));
  });
  expect(upward).toEqual([]);
  expect(new Set(imports.map(({ file }) => layerOf(file)))).toEqual(new Set(LAYERS));
});

test('only system/ starts a process or dials', () => {
  const users = imports.filter(({ target }) =>
    /^(node:(child_process|https|dns.*)|cross-spawn|undici)$/.test(target),
  );
  expect(new Set(users.map(({ file }) => layerOf(file)))).toEqual(new Set(['system']));
});

test('the version that we announce is that of the package, whose lock file names no registry', () => {
  expect(JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'))).toMatchObject(PRODUCT);
  expect(readFileSync(join(root, 'package-lock.json'), 'utf8')).not.toContain('"resolved"');
});
