// Writes a server's restrictions to the end of OpenCode's `permission`, where they win.

import type { JsonObject } from '../../system/json.js';
import { isObject, valueAt } from '../../system/json.js';
import { quote } from '../../system/text.js';
import type { Losses, Portable } from './client.js';
import { mapOf, objectAt } from './common.js';
import { matches } from './glob.js';
import { ruleName } from './names.js';
import type { Rule } from './opencode-rules.js';
import { mergedRules, rulesByServer, verdictOf } from './opencode-rules.js';

/** The rules of `scope` for one server. It indexes only the keys that can concern it. */
function rulesFor(scope: unknown, name: string, mcp: JsonObject): Rule[] {
  const prefix = `${ruleName(name)}_`;
  const mayApply = (key: string): boolean => {
    const wildcard = key.search(/[*?]/);
    return key.startsWith(prefix) || (wildcard >= 0 && prefix.startsWith(key.slice(0, wildcard)));
  };
  const narrowed = (rules: unknown): unknown =>
    isObject(rules)
      ? Object.fromEntries(
          Object.keys(rules)
            .filter(mayApply)
            .map((key) => [key, rules[key]]),
        )
      : rules;
  const { tools, permission } = mapOf(scope);
  const merged = mergedRules({ tools: narrowed(tools), permission: narrowed(permission) });
  return rulesByServer(merged, { mcp })(name);
}

/** The action for each pattern of tools, in order. What the file forbade or asked for stays so. */
function actionsFor(server: Portable, old: Rule[]): Map<string, string> {
  const spell = (tools: string[] = []): string[] =>
    tools.map((tool) => (tool === '*' ? tool : ruleName(tool)));
  const ask = spell(server.ask);
  const actions = new Map<string, string>();
  if (server.allow) {
    actions.set('*', 'deny');
    const kept = old.filter(({ pattern, value }) => pattern !== '*' || value !== 'deny');
    for (const tool of spell(server.allow)) {
      const was = String(verdictOf(kept, tool));
      const asks = ask.includes('*') || ask.includes(tool);
      actions.set(tool, asks && was !== 'deny' ? 'ask' : was);
    }
    return actions;
  }
  // Asking for all comes after the file's own rules, so their denials have to be repeated.
  const patterns = ask.includes('*') ? ['*', ...old.map(({ pattern }) => pattern)] : ask;
  for (const pattern of patterns) {
    const action = verdictOf(old, pattern) === 'deny' ? 'deny' : 'ask';
    actions.delete(pattern);
    actions.set(pattern, action);
  }
  for (const tool of spell(server.deny)) {
    actions.delete(tool);
    actions.set(tool, 'deny');
  }
  return actions;
}

export function writeRules(document: JsonObject, server: Portable, losses: Losses): void {
  const { name, allow, deny, ask } = server;
  if (!allow && !deny?.length && !ask?.length) {
    if (verdictOf(rulesFor(document, name, {}), '*') === 'deny') {
      losses.note("A rule in the client's file hides tools of it, and was kept.");
    }
    return;
  }
  const prefix = `${ruleName(name)}_`;
  // `a_*` also matches the tools of a server `a_b`.
  const longer = Object.keys(mapOf(document.mcp)).filter(
    (other) => other.length > name.length && ruleName(other).startsWith(prefix),
  );
  const mcp = Object.fromEntries(longer.map((other) => [other, {}]));
  const old = rulesFor(document, name, mcp);
  const actions = actionsFor(server, old);
  if (typeof document.permission === 'string') document.permission = { '*': document.permission };
  const permission = objectAt(document, 'permission');
  const tools = mapOf(document.tools);
  function append(key: string, action: unknown): void {
    // A key that is also in `tools` would keep that earlier place when the two are merged.
    delete tools[key];
    delete permission[key];
    permission[key] = action;
  }
  const theirs = longer.map((other) => [other, rulesFor(document, other, {})] as const);

  for (const { key, pattern, value } of old) {
    const overlaps =
      value === 'allow' && [...actions.keys()].some((tool) => matches(pattern, tool));
    if (key.startsWith(prefix) && (allow || overlaps)) {
      delete tools[key];
      delete permission[key];
    }
  }
  for (const [pattern, action] of actions) append(prefix + pattern, action);
  for (const [other, rules] of actions.has('*') ? theirs : []) {
    const start = `${ruleName(other)}_`;
    // Repeats what held for it before, beginning with OpenCode's default.
    append(`${start}*`, 'allow');
    for (const { pattern, value } of rules) append(start + pattern, value);
  }

  const ofAgent = rulesFor(valueAt(document, ['agent', 'build']), name, mcp);
  const ours = [...actions].map(([pattern, value]) => ({ key: '', pattern, value }));
  const lost = new Set<'filter' | 'approval'>();
  for (const { pattern } of ofAgent.length > 0 ? [...ours, ...ofAgent] : []) {
    const [wanted, given] = [verdictOf(ours, pattern), verdictOf([...ours, ...ofAgent], pattern)];
    if (wanted === 'deny' && given !== 'deny') lost.add('filter');
    if (wanted === 'ask' && given === 'allow') lost.add('approval');
  }
  for (const what of lost) losses.widens(what);
  if (lost.size > 0) losses.note('The rules under agent.build override it. Remove those.');
  const respelled = [...(allow ?? []), ...(deny ?? []), ...(ask ?? [])].filter(
    (tool) => tool !== '*' && tool !== ruleName(tool),
  );
  for (const tool of new Set(respelled)) {
    losses.note(`This client spells ${quote(tool)} as ${quote(ruleName(tool))}.`);
  }
}
