/** A skill in n8n's shape. */
export interface Skill {
  id: string;
  name: string;
  description: string;
  instructions: string;
}

/** The text of a `SKILL.md`, whose folder must be named after the skill's id. */
export function toSkillMarkdown(
  { id, name, description, instructions }: Skill,
  preface = '',
): string {
  // A JSON string is also a YAML string, whatever it holds.
  const frontmatter = `---\nname: ${id}\ndescription: ${JSON.stringify(description)}\nlicense: MIT\n---`;
  return `${[frontmatter, `# ${name}`, preface, instructions].filter(Boolean).join('\n\n')}\n`;
}
