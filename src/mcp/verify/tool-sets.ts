/** What a set needs to know of a tool. */
interface Member {
  name: string;
  readOnly?: boolean;
}

const SETS = new Map<string, (tool: Member) => boolean>([
  ['@all', () => true],
  ['@read-only', (tool) => tool.readOnly === true],
  ['@writes', (tool) => !tool.readOnly],
]);

export const isToolSet = (name: unknown): boolean => SETS.has(name as string);

/** The names that a list stands for. A tool that really has a set's name is that tool. */
export function expandSets(list: readonly string[], tools: readonly Member[]): string[] {
  const real = new Set(tools.map(({ name }) => name));
  const names = [...new Set(list)].flatMap((name) => {
    const isMember = real.has(name) ? undefined : SETS.get(name);
    return isMember ? tools.filter(isMember).map((tool) => tool.name) : [name];
  });
  return [...new Set(names)];
}
