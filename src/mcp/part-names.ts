// A server's instructions, each of its prompts, and the fact that it has resources are agreed to as
// its tools are. So each is a definition too, under a name that no tool may have.

export const INSTRUCTIONS = '@instructions';
export const RESOURCES = '@resources';
export const PROMPTS = '@prompts';
export const PROMPT = '@prompt:';

export const promptPart = (name: unknown): string => PROMPT + name;
export const isPrompt = (name: string): boolean => name.startsWith(PROMPT);

export function isPart(name: string): boolean {
  return name[0] === '@' && ([INSTRUCTIONS, RESOURCES, PROMPTS].includes(name) || isPrompt(name));
}
