// Prepares a server's tools for ranking: for each stem, the tools that have it and how strongly.

import { isObject, type JsonObject } from '../system/json.js';
import { keyWords, stem } from './words.js';

export interface RankableTool {
  name: string;
  title?: string;
  description?: string;
  inputSchema?: JsonObject;
}

export interface ToolIndex {
  size: number;
  /** For each stem, its weighted count in each tool that has it, by the tool's position. */
  counts: Map<string, Map<number, number>>;
  /** The words of names and titles, to which a typo may be corrected. */
  labelWords: Set<string>;
}

// The rest of a text is ignored, which bounds the work that one tool can cause.
export const MAX_LABEL_CHARS = 200;
const MAX_PROSE_CHARS = 1000;
/** For one field of all tools together, so that a huge server does not stall the process. */
const PROSE_BUDGET_CHARS = 600_000;

/** How much a word says about a tool, by its field. The wordier the field, the less it says. */
const WEIGHT = { label: 3, description: 1, parameters: 0.5 };
/** How far a word counts for less in a longer text, from 0 to 1. This is BM25's usual `b`. */
const LENGTH_EFFECT = 0.75;

const CASE_CHANGE = /(?<=\p{Ll})(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})/gu;
/** Captures inside a lookahead, so that pairs may overlap. */
const CAPITALISED_PAIR = /(?=(\p{Lu}\p{Ll}+\p{Lu}\p{Ll}+))/gu;

/** Words split at case too. `syncGitHub` also gives "github", as a brand is typed as one word. */
export function splitWords(text: string): string[] {
  const pairs = Array.from(text.matchAll(CAPITALISED_PAIR), (match) => match[1]);
  return keyWords(`${text.replace(CASE_CHANGE, ' ')} ${pairs.join(' ')}`);
}

function labelOf({ name, title = '' }: RankableTool): string {
  return `${name.slice(0, MAX_LABEL_CHARS)} ${title.slice(0, MAX_LABEL_CHARS)}`;
}

function descriptionOf({ description = '' }: RankableTool, maxChars: number): string {
  return description.slice(0, maxChars);
}

/** The names of the parameters, and then their descriptions as far as there is room. */
function parametersOf({ inputSchema }: RankableTool, maxChars: number): string {
  const properties = inputSchema?.properties;
  if (!isObject(properties)) return '';
  let names = '';
  let descriptions = '';
  for (const name of Object.keys(properties)) {
    if (names.length >= maxChars) break;
    names += `${name.slice(0, MAX_LABEL_CHARS)} `;
    const schema = properties[name];
    if (isObject(schema) && typeof schema.description === 'string') {
      descriptions += `${schema.description.slice(0, MAX_LABEL_CHARS)} `;
    }
  }
  return (names + descriptions).slice(0, maxChars);
}

/** Counts one field of every tool. `texts` has the words of that field, tool by tool. */
function addField(counts: ToolIndex['counts'], texts: string[][], weight: number): void {
  const filled = texts.filter((words) => words.length > 0);
  const meanLength = filled.reduce((sum, words) => sum + words.length, 0) / filled.length;
  for (const [position, words] of texts.entries()) {
    const dilution = 1 - LENGTH_EFFECT + (LENGTH_EFFECT * words.length) / meanLength;
    for (const word of words) {
      const term = stem(word);
      let byTool = counts.get(term);
      if (!byTool) {
        byTool = new Map();
        counts.set(term, byTool);
      }
      byTool.set(position, (byTool.get(position) ?? 0) + weight / dilution);
    }
  }
}

export function indexTools(tools: readonly RankableTool[]): ToolIndex {
  const counts: ToolIndex['counts'] = new Map();
  const labels = tools.map(labelOf).map(splitWords);
  addField(counts, labels, WEIGHT.label);
  const maxChars = Math.min(MAX_PROSE_CHARS, Math.ceil(PROSE_BUDGET_CHARS / tools.length));
  const descriptions = tools.map((tool) => keyWords(descriptionOf(tool, maxChars)));
  const parameters = tools.map((tool) => splitWords(parametersOf(tool, maxChars)));
  addField(counts, descriptions, WEIGHT.description);
  addField(counts, parameters, WEIGHT.parameters);
  return { size: tools.length, counts, labelWords: new Set(labels.flat()) };
}
