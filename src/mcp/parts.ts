// Instructions, prompts and resources as definitions, and back.

import { compact, type JsonObject } from '../system/json.js';
import { count } from '../system/text.js';
import type { Definition } from './definition.js';
import { INSTRUCTIONS, isPrompt, PROMPT, promptPart, RESOURCES } from './part-names.js';

export const OFFERS_RESOURCES: Definition = {
  name: RESOURCES,
  description: 'The server offers resources.',
  inputSchema: {},
};

export function fromInstructions(text: string): Definition {
  return { name: INSTRUCTIONS, description: text, inputSchema: {} };
}

/** The arguments stay a list, since some clients fill them by position. */
export function fromPrompt({ name, title, description, arguments: list }: JsonObject): Definition {
  return compact({
    name: promptPart(name),
    title: typeof title === 'string' ? title : undefined,
    description: typeof description === 'string' ? description : '',
    inputSchema: Array.isArray(list) ? { arguments: list } : {},
  });
}

export interface Prompt {
  name: string;
  title?: string;
  description?: string;
  arguments?: { name: string; description?: string; required?: boolean }[];
  _meta?: JsonObject;
}

export function toPrompt({ name, title, description, inputSchema, _meta }: Definition): Prompt {
  return compact({
    name: name.slice(PROMPT.length),
    title,
    description: description || undefined,
    arguments: inputSchema.arguments as Prompt['arguments'],
    _meta,
  });
}

export function describeParts(names: readonly string[]): string {
  const prompts = names.filter(isPrompt).length;
  const words = [
    names.includes(INSTRUCTIONS) && 'instructions',
    prompts > 0 && count(prompts, 'prompt'),
    names.includes(RESOURCES) && 'resources',
  ];
  return words.filter(Boolean).join(', ');
}
