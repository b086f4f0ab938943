import { join } from 'node:path';
import type { Skill } from '../../skills/skills.js';
import {
  authoringSkill,
  builderSkill,
  SHELL_PREFACE,
  toSkillMarkdown,
} from '../../skills/skills.js';
import { stringifyExact } from '../../system/exact-json.js';
import { updateFile } from '../../system/files.js';
import { own } from '../../system/json.js';
import { createTools, toolNamed } from '../../tools/tools.js';
import type { Cli } from '../cli.js';
import { usageError } from '../cli.js';
import { printJson } from '../output.js';
import { explained } from '../wording.js';

export async function tool(cli: Cli, name: string, json = '{}'): Promise<void> {
  let found: ReturnType<typeof toolNamed>;
  try {
    found = toolNamed(createTools(cli.model()), name);
  } catch (error) {
    throw usageError(explained(error));
  }
  const result = await found.run(json === '-' ? await cli.readStdin() : json);
  if (own(result, 'ok') === false) cli.fail();
  // Indenting would take a compact result past its size.
  if (cli.core.results === 'compact') process.stdout.write(`${stringifyExact(result)}\n`);
  else printJson(result);
}

async function writeSkill(folder: string, { id }: Skill, markdown: string): Promise<string> {
  const file = join(folder, id, 'SKILL.md');
  await updateFile(file, () => Buffer.from(markdown));
  return file;
}

/** Installs the builder's skill, and gives its file. */
export function installSkill({ context }: Cli, folder: string): Promise<string> {
  const chosen = builderSkill(context);
  return writeSkill(folder, chosen, toSkillMarkdown(chosen, SHELL_PREFACE));
}

export async function skill(cli: Cli<{ name?: string; install?: string }>): Promise<void> {
  const { name, install } = cli.flags;
  const authoring = name === authoringSkill.id;
  const chosen = authoring ? authoringSkill : builderSkill(cli.context);
  const markdown = toSkillMarkdown(chosen, authoring ? '' : SHELL_PREFACE);
  if (!install) return cli.print(chosen, () => [markdown.trimEnd()]);
  const file = await writeSkill(install, chosen, markdown);
  cli.print({ ok: true, file }, () => [`Wrote ${file}`]);
}
