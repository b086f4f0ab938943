// The public surface. It may grow (`npm test -- surface -u`), but nothing in it may change or go.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createProgram } from '../../src/cli/program.js';
import { workbench } from '../support/builder.js';
import { root } from '../support/needs.js';
import { node } from '../support/processes.js';
import { inProcess } from '../support/rest.js';

test('exports, with their types', async () => {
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

  const { stdout } = await node([join(root, 'test/kept/api-report.mjs')]).done;
  const { report, forgotten } = JSON.parse(stdout);
  // Every type that a signature mentions can be imported.
  // The client's are inferred through these modules, which are no types themselves.
  expect(forgotten.filter((text) => !/"(api|person|shapes)"/.test(text))).toEqual([]);
  const declarations = report
    .split('\n')
    .filter((line) => line && !/^\s*(\/\/|```|>|##)/.test(line));
  expect(declarations.join('\n')).toMatchSnapshot();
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
