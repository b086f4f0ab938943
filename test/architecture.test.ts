import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, sep } from 'node:path';
import { PRODUCT } from '../src/system/version.js';
import { root } from './support/needs.js';

// A folder imports only from those after it. `.` stands for the files directly in src/.
const LAYERS =
  `cli console http adapters . skills tools clients runtime write policy registry mcp code
  requests credentials context bundles config schemas store system`.split(/\s+/);

const src = join(root, 'src');
const layerOf = (path) => (path.includes(sep) ? path.split(sep)[0] : '.');
const withoutEnding = (path) => path.replace(/\.[jt]sx?$/, '');

function importsOf(name) {
  const code = readFileSync(join(src, name), 'utf8').replace(/^\s*(\/\/|\*).*/gm, '');
  return [...code.matchAll(/(?:from |import\()'([^']+)'/g)].map(([, target]) => ({
    file: withoutEnding(name),
    target,
    to: target.startsWith('.') ? withoutEnding(join(dirname(name), target)) : undefined,
  }));
}

const sources = readdirSync(src, { recursive: true }).filter((name) => /\.tsx?$/.test(name));
const imports = sources.flatMap(importsOf);

test('imports go one way', () => {
  const height = (path) => -LAYERS.indexOf(layerOf(path));
  const upward = imports.filter(({ file, to }) => to && height(to) > height(file));
  expect(upward).toEqual([]);
  expect(new Set(imports.map(({ file }) => layerOf(file)))).toEqual(new Set(LAYERS));
});

test('no import leads in a circle, not even one of a type or a lazy one', () => {
  const circles = [];
  const done = new Set();
  function visit(file, path) {
    if (path.includes(file)) circles.push([...path.slice(path.indexOf(file)), file].join(' > '));
    if (path.includes(file) || done.has(file)) return;
    for (const { to } of imports.filter((each) => each.file === file && each.to)) {
      visit(to, [...path, file]);
    }
    done.add(file);
  }
  for (const name of sources) visit(withoutEnding(name), []);
  expect(circles).toEqual([]);
});

test('only system/ starts a process or dials', () => {
  const reachesOut = /^(node:(child_process|https|dns.*)|cross-spawn|open|undici.*)$/;
  const users = imports.filter(({ target }) => reachesOut.test(target));
  expect(new Set(users.map(({ file }) => layerOf(file)))).toEqual(new Set(['system']));
});

test('the version that we announce is that of the package, whose lock file names no registry', () => {
  expect(JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'))).toMatchObject(PRODUCT);
  expect(readFileSync(join(root, 'package-lock.json'), 'utf8')).not.toContain('"resolved"');
});

test('only the command names a flag, and only what a model reads names its tools', () => {
  const naming = (pattern) =>
    sources.filter((name) => {
      const code = readFileSync(join(src, name), 'utf8').replace(/^\s*(\/\/|\/?\*).*/gm, '');
      return pattern.test(code);
    });
  const outside = (names, folders) => names.filter((name) => !folders.test(name));
  const flags = naming(/ (give|with|try|check|as) --[a-z]|`patchbay [a-z]/i);
  expect(outside(flags, /^(cli|skills|clients|bundles.authoring)./)).toEqual([]);
  const forModels = naming(/(call|with|from) ask_credential |tell the person/i);
  expect(outside(forModels, /^(tools|skills|system.next-step)/)).toEqual([]);
});
