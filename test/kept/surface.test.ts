// The public surface. A change to it shows in the snapshot: `npm test -- surface -u`.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createProgram } from '../../src/cli/program.js';
import { workbench } from '../support/builder.js';
import { root } from '../support/needs.js';
import { inProcess } from '../support/rest.js';

test('exports', async () => {
  const { exports } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));
  const names = {};
  for (const [subpath, { types }] of Object.entries(exports)) {
    if (!types) continue;
    const source = join(root, types.replace('dist', 'src').replace('.d.ts', '.ts'));
    names[subpath] = Object.keys(await import(source))
      .sort()
      .join(' ');
  }
  expect(names).toMatchSnapshot();
});

test('commands and flags', () => {
  const linesOf = (command, above) => {
    const name = `${above}${command.name()}`;
    return [
      [
        name,
        ...command.registeredArguments.map(
          (each) => `${each.required ? '<>' : '[]'}${each.variadic ? '...' : ''}`,
        ),
      ].join(' '),
      ...command.options.map(({ flags, argChoices, defaultValue, mandatory }) =>
        [
          name,
          flags,
          argChoices?.join('|'),
          defaultValue && `= ${defaultValue}`,
          mandatory && 'required',
        ]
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
