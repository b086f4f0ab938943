import type { JsonObject } from '../system/json.js';
import { compact, fingerprint } from '../system/json.js';
import { redactJson } from '../system/redact.js';

/** All that a server says about a tool. It is what a person agrees to, and what a pin holds. */
export interface Definition {
  name: string;
  title?: string;
  description: string;
  inputSchema: JsonObject;
  outputSchema?: JsonObject;
  annotations?: JsonObject;
}

/** Hashes of the description, of the schemas, and of the title with the annotations. */
export type Hashes = [description: string, schemas: string, annotations?: string];

const HASH_CHARS = 12;

/** With secrets masked, so that it can be committed, and is the same for every user's token. */
export function definitionOf(tool: Definition, secrets: readonly string[]): Definition {
  const { name, title, description, inputSchema, outputSchema, annotations } = tool;
  const texts = compact({ title, description, inputSchema, outputSchema, annotations });
  return { name, ...redactJson(texts, secrets) };
}

export function hashesOf(tool: Definition): Hashes {
  const hash = (value: unknown): string => fingerprint(value).slice(0, HASH_CHARS);
  return [
    hash(tool.description),
    hash([tool.inputSchema, tool.outputSchema]),
    hash([tool.title, tool.annotations]),
  ];
}

export function isReadOnly({ annotations }: Pick<Definition, 'annotations'>): boolean {
  return annotations?.readOnlyHint === true;
}

/** As the protocol has it, a tool is destructive unless it says that it is not. */
export function mayDestroy(tool: Pick<Definition, 'annotations'>): boolean {
  return !isReadOnly(tool) && tool.annotations?.destructiveHint !== false;
}
