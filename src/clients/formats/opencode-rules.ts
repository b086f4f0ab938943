import { type JsonObject, mapValues, own, pushTo } from '../../system/json.js';
import { PrefixIndex } from '../../system/prefix-index.js';
import { mapOf } from './common.js';
import { after, matches } from './glob.js';
import { ruleName } from './names.js';

export type Rule = { key: string; pattern: string; value: unknown };

/** The rules that can apply to a server's tools, in order, as patterns of the tools' own names. */
export type RulesFor = (server: string) => Rule[];

/** Gives a function that finds, in order, the keys that may match a text which begins so. */
function indexKeys(keys: string[]): (start: string) => string[] {
  const all = new PrefixIndex(keys);
  const positions = new Map(keys.map((key, position) => [key, position]));
  // Patterns, by the text before their first wildcard.
  const patterns = new Map<string, string[]>();
  for (const key of keys) {
    const wildcard = key.search(/[*?]/);
    if (wildcard >= 0) pushTo(patterns, key.slice(0, wildcard), key);
  }
  const lengths = [...new Set([...patterns.keys()].map((head) => head.length))];
  return (start) => {
    const heads = lengths.filter((length) => length < start.length);
    const wider = heads.flatMap((length) => patterns.get(start.slice(0, length)) ?? []);
    const found = [...wider, ...all.startingWith(start)];
    return found.sort((a, b) => (positions.get(a) as number) - (positions.get(b) as number));
  };
}

/** A rule may be a map by a tool's input, of which only `*` applies to an MCP tool. */
const actionOf = (value: unknown): unknown => own(value, '*') ?? value;

/** The rules of a config or an agent as OpenCode applies them: `tools` beneath `permission`. */
export function mergedRules(scope: unknown): JsonObject {
  const { tools, permission } = mapOf(scope);
  return {
    ...mapValues(mapOf(tools), (isOn) => (isOn ? 'allow' : 'deny')),
    ...(typeof permission === 'string' ? { '*': permission } : mapOf(permission)),
  };
}

/** The last match wins. */
export function verdictOf(rules: Rule[], tool: string): unknown {
  return rules.findLast(({ pattern }) => matches(pattern, tool))?.value ?? 'allow';
}

/** Indexes one of OpenCode's maps of rules, whose keys are patterns of `server_tool`. */
export function rulesByServer(rules: unknown, { mcp }: JsonObject): RulesFor {
  const byKey = typeof rules === 'string' ? { '*': rules } : mapOf(rules);
  const keysFor = indexKeys(Object.keys(byKey));
  const prefixes = new PrefixIndex(Object.keys(mapOf(mcp)).map((server) => `${ruleName(server)}_`));
  return (server) => {
    const prefix = `${ruleName(server)}_`;
    // `a_b_x` is a tool of the server `a_b`, if there is one, and not of `a`.
    const longer = new Set(prefixes.startingWith(prefix).filter((other) => other !== prefix));
    const lengths = [...new Set([...longer].map((other) => other.length))];
    const found: Rule[] = [];
    for (const key of keysFor(prefix)) {
      if (lengths.some((length) => longer.has(key.slice(0, length)))) continue;
      for (const pattern of after(key, prefix)) {
        if (pattern) found.push({ key, pattern, value: actionOf(byKey[key]) });
      }
    }
    return found;
  };
}
