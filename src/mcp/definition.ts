import type { JsonObject } from '../system/json.js';
import { compact, sameJson, valueAt } from '../system/json.js';
import { redactJson } from '../system/redact.js';

/** All that a server says about a tool. It is what a person agrees to, and what a pin holds. */
export interface Definition {
  name: string;
  title?: string;
  description: string;
  inputSchema: JsonObject;
  outputSchema?: JsonObject;
  annotations?: JsonObject;
  /** For programs, and never a model. A pin keeps it, but it may change unasked. */
  _meta?: JsonObject;
}

/** With secrets masked, so that it can be committed, and is the same for every user's token. */
export function definitionOf(tool: Definition, secrets: readonly string[]): Definition {
  const { name, title, description, inputSchema, outputSchema, annotations, _meta } = tool;
  const texts = compact({ title, description, inputSchema, outputSchema, annotations, _meta });
  return { name, ...redactJson(texts, secrets) };
}

/** What is compared of a definition. */
export function agreedPart(definition: Definition): Definition {
  if (!definition._meta) return definition;
  const { _meta, ...agreed } = definition;
  return agreed;
}

export function sameDefinition(a: Definition, b: Definition): boolean {
  return sameJson(agreedPart(a), agreedPart(b));
}

/** MCP Apps has tools that only a server's own user interface may call. */
export function isForModels({ _meta }: Definition): boolean {
  const visibility = valueAt(_meta, ['ui', 'visibility']);
  return !Array.isArray(visibility) || visibility.includes('model');
}

export function isReadOnly({ annotations }: Pick<Definition, 'annotations'>): boolean {
  return annotations?.readOnlyHint === true;
}

/** As the protocol has it, a tool is destructive unless it says that it is not. */
export function mayDestroy(tool: Pick<Definition, 'annotations'>): boolean {
  return !isReadOnly(tool) && tool.annotations?.destructiveHint !== false;
}

/** Whether the server now marks the tool as able to do more than it did. */
export function isLessSafe(was: Definition, is: Definition): boolean {
  const [before = {}, now = {}] = [was.annotations, is.annotations];
  const lost = (hint: string, safe: boolean): boolean =>
    before[hint] === safe && now[hint] !== safe;
  if (lost('readOnlyHint', true) || lost('openWorldHint', false)) return true;
  // The other hints mean nothing for a tool that is read-only.
  if (isReadOnly(is)) return false;
  const turnsDestructive = now.destructiveHint === true && before.destructiveHint !== true;
  return turnsDestructive || lost('destructiveHint', false) || lost('idempotentHint', true);
}
