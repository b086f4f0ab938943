import { join } from 'node:path';
import { authoringSkill } from '../../skills/authoring-skill.js';
import { builderSkill, SHELL_PREFACE } from '../../skills/builder-skill.js';
import { toSkillMarkdown } from '../../skills/skill.js';
import { explain } from '../../system/errors.js';
import { updateFile } from '../../system/files.js';
import { own } from '../../system/json.js';
import { createTools, toolNamed } from '../../tools/tools.js';
import { printJson, sizedFor } from '../output.js';
import { type Cli, usageError } from '../session.js';

export async function tool(
  cli: Cli<{ compact?: boolean }>,
  name: string,
  json: string,
): Promise<void> {
  let found: ReturnType<typeof toolNamed>;
  try {
    found = toolNamed(createTools(sizedFor(cli, cli.model())), name);
  } catch (error) {
    throw usageError(explain(error));
  }
  const result = await found.run(json === '-' ? await cli.readStdin() : json);
  if (own(result, 'ok') === false) cli.fail();
  // Indenting would take a compact result past its size.
  if (cli.flags.compact) process.stdout.write(`${JSON.stringify(result)}\n`);
  else printJson(result);
}

export async function skill(cli: Cli<{ name?: string; install?: string }>): Promise<void> {
  const { name, install } = cli.flags;
  const authoring = name === authoringSkill.id;
  const chosen = authoring ? authoringSkill : builderSkill(cli.context);
  const markdown = toSkillMarkdown(chosen, authoring ? '' : SHELL_PREFACE);
  if (!install) return cli.print(chosen, () => [markdown.trimEnd()]);
  const file = join(install, chosen.id, 'SKILL.md');
  await updateFile(file, () => Buffer.from(markdown));
  cli.print({ ok: true, file }, () => [`Wrote ${file}`]);
}
