import YAML from 'yaml';
import { z } from 'zod';
import { z as z3 } from 'zod3';
import { openAiTools } from '../../src/adapters/providers.js';
import { jsonSchemaToCompactText } from '../../src/index.js';
import { checkTool } from '../../src/schemas/providers.js';
import { workbench } from '../support/builder.js';
import { project } from '../support/processes.js';

const { builder } = workbench();
const tools = Object.values(builder.tools);

test('the skill names every tool and every input that one requires', () => {
  for (const { name, inputSchema } of tools) {
    for (const word of [name, ...(inputSchema.required ?? [])])
      expect(builder.skill.instructions).toContain(`\`${word}\``);
  }
});

test('the skill and the six definitions stay under 12,000 characters', () => {
  const definitions = tools.map(({ name, description, inputSchema }) => ({
    name,
    description,
    inputSchema,
  }));
  expect(JSON.stringify([builder.skill, definitions]).length).toBeLessThan(12_000);
});

test("our schemas pass every provider's checks, and OpenAI's strict mode", () => {
  for (const provider of ['openai', 'anthropic', 'gemini'])
    expect(tools.flatMap((tool) => checkTool(tool, provider))).toEqual([]);
  for (const { function: each } of openAiTools(builder, { strict: true }).definitions) {
    expect([
      each.strict,
      checkTool({ name: each.name, inputSchema: each.parameters }, 'openai-strict'),
    ]).toEqual([true, []]);
  }
});

test('no input makes a tool throw', async () => {
  for (const tool of tools.filter(({ name }) => name !== 'read_config')) {
    for (const input of [null, 7, '{', [], { name: {}, queries: {}, operations: {} }])
      expect(await tool.run(input)).toMatchObject({ ok: false });
  }
});

test.each([
  ['3', z3],
  ['4', z],
])("a host's zod %s schema becomes compact text", (_, zod) => {
  const schema = zod.object({
    name: zod.string().max(9).describe('Shown'),
    steps: zod.array(zod.object({ mode: zod.enum(['a', 'b']).default('a') })).optional(),
  });
  expect(jsonSchemaToCompactText(schema).split('\n')).toEqual([
    '  name: string [max 9 chars] (required) — Shown',
    '  steps?: array of <object>',
    '    mode?: "a" | "b" (default: "a")',
  ]);
});

test('skill --install writes valid folders from the same source', async () => {
  const cli = project();
  for (const name of ['agent-builder-mcp', 'bundle-authoring']) {
    await cli.run(`skill --name ${name} --install skills`);
    expect(YAML.parse(cli.read(`skills/${name}/SKILL.md`).split('---')[1])).toMatchObject({
      name,
      description: expect.stringContaining('Use when'),
    });
  }
  expect(cli.read('skills/agent-builder-mcp/SKILL.md')).toContain(builder.skill.instructions);
});
