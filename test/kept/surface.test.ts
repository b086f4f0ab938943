// The public surface. It may grow (`npm test -- surface -u`), but nothing in it may change or go.
import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { createProgram } from '../../src/cli/program.js';
import { workbench } from '../support/builder.js';
import { root } from '../support/needs.js';
import { inProcess } from '../support/rest.js';

/** Adds the declarations of these names in a .d.ts file, and of all that they mention. No names means all exports. */
function collect(file, found, names) {
  // A `Context` is internal: no caller can give or get one.
  const text = readFileSync(file, 'utf8')
    .replaceAll('(context: Context)', '()')
    .replace(/^ *\/\*\*[\s\S]*?\*\/\n/gm, '');
  const statements = text.trim().split(/\n(?=[a-z])/);
  const follow = (path, name) =>
    path.startsWith('.') && collect(join(dirname(file), path.replace(/js$/, 'd.ts')), found, [name]);
  for (const statement of statements) {
    const wanted = (name) => names?.includes(name) ?? statement.startsWith('export');
    const [, list, from] = /^\w+ (?:type )?\{(.*)\}(?: from '(.*)')?;$/.exec(statement) ?? [];
    for (const [original, alias = original] of list?.split(',').map((item) =>
      item
        .trim()
        .replace(/^type /, '')
        .split(' as '),
    ) ?? []) {
      if (alias && wanted(alias) && from) follow(from, original);
      else if (alias && !names && wanted(alias)) collect(file, found, [alias]);
    }
    const name = /^(?:export )?(?:declare )?(?:function|const|class|interface|type) (\w+)/.exec(statement)?.[1];
    const declaration = statement.replace(/^(export )?(declare )?|import\(.*?\)\./g, '');
    if (!name || !wanted(name) || found.has(declaration)) continue;
    found.add(declaration);
    for (const [, path, imported] of statement.matchAll(/import\(["'](.*?)["']\)\.(\w+)/g)) follow(path, imported);
    collect(file, found, statement.match(/(?<=typeof )\w+|\b[A-Z]\w*/g) ?? []);
  }
}

test('exports, with their types', async () => {
  const found = new Set();
  const names = {};
  for (const [subpath, { types }] of Object.entries(
    JSON.parse(readFileSync(join(root, 'package.json'), 'utf8')).exports,
  )) {
    if (!types) continue;
    collect(join(root, types), found);
    names[subpath] = Object.keys(await import(join(root, types.replace('dist', 'src').replace('.d.ts', '.ts'))))
      .sort()
      .join(' ');
  }
  expect(names).toMatchSnapshot();
  expect([...found].sort().join('\n')).toMatchSnapshot();
});

test('commands and flags', () => {
  const linesOf = (command, above) => {
    const name = `${above}${command.name()}`;
    return [
      [
        name,
        ...command.registeredArguments.map((each) => `${each.required ? '<>' : '[]'}${each.variadic ? '...' : ''}`),
      ].join(' '),
      ...command.options.map(({ flags, argChoices, defaultValue, mandatory }) =>
        [name, flags, argChoices?.join('|'), defaultValue && `= ${defaultValue}`, mandatory && 'required']
          .filter(Boolean)
          .join(' '),
      ),
      ...command.commands.flatMap((each) => linesOf(each, `${name} `)),
    ];
  };
  expect(linesOf(createProgram(), '').join('\n')).toMatchSnapshot();
});

test('the OpenAPI description', async () => {
  const { openapi, paths, components } = await (
    await inProcess().handler.fetch(new Request('http://localhost/openapi.json'))
  ).json();
  const operations = Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, each]) => [`${method} ${path}`, each]),
  );
  const text = [...operations, ...Object.entries(components.schemas)]
    .map(([name, each]) => `${name}\n  ${JSON.stringify(each)}`)
    .join('\n');
  expect(openapi).toBe('3.1.0');
  for (const [, name] of text.matchAll(/#\/components\/schemas\/(\w+)/g))
    expect(components.schemas).toHaveProperty(name);
  expect(text).toMatchSnapshot();
});

test("the tools' schemas", () => {
  expect(
    Object.values(workbench().tools)
      .map(({ name, inputSchema }) => `${name}\n  ${JSON.stringify(inputSchema)}`)
      .join('\n'),
  ).toMatchSnapshot();
});
