import type { JSX } from 'preact';
import { whereOf } from './parts.js';
import { allows, guards } from './restrictions.js';
import type { Entry, Restrictions } from './types.js';

const MOST_NAMES = 12;

export const FIELD_WORDS: Record<string, string> = {
  url: 'URL',
  connectionTimeoutMs: 'timeout',
  toolFilter: 'allowed tools',
  approval: 'approvals',
};

export function listed(names: string[]): string {
  const more = names.length - MOST_NAMES;
  return names.slice(0, MOST_NAMES).join(', ') + (more > 0 ? ` and ${more} more` : '');
}

function namedIn({ toolFilter, approval }: Restrictions): string[] {
  return [...(toolFilter?.tools ?? []), ...(approval?.mode === 'selected' ? approval.tools : [])];
}

export function toolChanges(was: Restrictions, is: Restrictions): string[] {
  const named = [...new Set([...namedIn(was), ...namedIn(is)])];
  const groups: Record<string, (tool: string) => boolean> = {
    blocks: (tool) => allows(was, tool) && !allows(is, tool),
    allows: (tool) => !allows(was, tool) && allows(is, tool),
    'asks for approval of': (tool) => !guards(was, tool) && guards(is, tool),
    'no longer asks for approval of': (tool) => guards(was, tool) && !guards(is, tool),
  };
  return Object.entries(groups).flatMap(([words, applies]) => {
    const names = named.filter(applies);
    const total = names.length > MOST_NAMES ? `${names.length} tools: ` : '';
    // No tool has the empty name, so it stands for all those that no list names.
    const tools = [total + listed(names), applies('') && 'any tool that is not listed'];
    return tools.filter(Boolean).map((text) => `${words} ${text}`);
  });
}

function fieldChanges(was: Entry, is: Entry): string[] {
  const fields = Object.keys({ ...was, ...is }) as (keyof Entry)[];
  return fields
    .filter((field) => field !== 'toolFilter' && field !== 'approval')
    .filter((field) => JSON.stringify(was[field]) !== JSON.stringify(is[field]))
    .map((field) => {
      const word = FIELD_WORDS[field] ?? field;
      if (is[field] === undefined) return `removes its ${word}`;
      return `sets its ${word} to ${JSON.stringify(is[field])}`;
    });
}

function sentences(before: Entry[], after: Entry[]): string[] {
  const find = (among: Entry[], entry: Entry): Entry | undefined =>
    among.find(({ name }) => name === entry.name);
  const gone = new Set(before.filter((entry) => !find(after, entry)));
  const changed = after.flatMap((is) => {
    const was = find(before, is) ?? [...gone].find((entry) => whereOf(entry) === whereOf(is));
    if (!was) return `Adds ${is.name}, at ${whereOf(is)}.`;
    gone.delete(was);
    const changes = [...fieldChanges(was, is), ...toolChanges(was, is)];
    return changes.map((words) => `${was.name}: ${words}.`);
  });
  return [...changed, ...[...gone].map(({ name }) => `Removes ${name}.`)];
}

/** A change of an agent's servers, in words. */
export function Summary({ before, after }: { before: Entry[]; after: Entry[] }): JSX.Element {
  return (
    <ul class="list summary">
      {sentences(before, after).map((sentence) => (
        <li key={sentence}>{sentence}</li>
      ))}
    </ul>
  );
}
