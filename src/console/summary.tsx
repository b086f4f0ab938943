import type { JSX } from 'preact';
import { earlierEntries } from '../config/renames.js';
import { whereOf } from './parts.js';
import { allows, guards, OWN_LOGIN } from './restrictions.js';
import type { Effect, Entry, Restrictions } from './types.js';
import { inPlainWords, inSeconds } from './wording.js';

const MOST_NAMES = 12;

export const FIELD_WORDS: Record<string, string> = {
  url: 'URL',
  authentication: 'way to sign in',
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

function fieldChange(field: keyof Entry, is: Entry): string {
  const value = is[field];
  const word = FIELD_WORDS[field] ?? field;
  if (value === undefined) return `removes its ${word}`;
  if (field === 'name') return `renames it to ${value}`;
  if (field === 'connectionTimeoutMs') return `sets its timeout to ${inSeconds(Number(value))}`;
  if (field === 'authentication') return `signs in with: ${inPlainWords(String(value))}`;
  if (field === 'credential')
    return value === OWN_LOGIN ? "uses each user's own login" : 'uses another credential';
  return `sets its ${word} to ${typeof value === 'string' ? value : JSON.stringify(value)}`;
}

function fieldChanges(was: Entry, is: Entry): string[] {
  const fields = Object.keys({ ...was, ...is }) as (keyof Entry)[];
  return fields
    .filter((field) => field !== 'toolFilter' && field !== 'approval')
    .filter((field) => JSON.stringify(was[field]) !== JSON.stringify(is[field]))
    .map((field) => fieldChange(field, is));
}

function wordsFor({ before, after }: Effect): string | undefined {
  const ran = before === 'free' || before === 'approval';
  if (after === 'free') return ran ? 'no longer asks for approval of' : 'allows, without approval,';
  if (after === 'approval') return ran ? 'asks for approval of' : 'allows, with approval,';
  if (after === 'withheld') return 'withholds, until its text is accepted,';
  return before === 'hidden' || before === 'denied' ? undefined : 'blocks';
}

/** Every tool is named, since this is what the person agrees to. */
function effectsInWords(effects: Effect[]): string[] {
  const named = effects.filter(({ tool }) => tool !== undefined);
  const groups = [...new Set(named.map(wordsFor))].map((words) => {
    const tools = named.filter((each) => wordsFor(each) === words).map(({ tool }) => tool);
    return words && `${words} ${tools.join(', ')}`;
  });
  const others = effects
    .filter(({ tool }) => tool === undefined)
    .map((each) => `${wordsFor(each)} any tool that is not listed`);
  return [...groups, ...others].filter((words) => words !== undefined);
}

interface Changed {
  before: Entry[];
  after: Entry[];
  /** From a dry run. A change that is saved already has none, and is told by its lists. */
  effects?: Effect[];
}

function sentences({ before, after, effects }: Changed): string[] {
  const earlier = earlierEntries(before, after);
  const changed = after.flatMap((is) => {
    const was = earlier.get(is);
    const tools = effects
      ? effectsInWords(effects.filter(({ server }) => server === is.name))
      : toolChanges(was ?? is, is);
    const own = is.credential === OWN_LOGIN ? [fieldChange('credential', is)] : [];
    const said = [...(was ? fieldChanges(was, is) : own), ...tools].map(
      (words) => `${(was ?? is).name}: ${words}.`,
    );
    return was ? said : [`Adds ${is.name}, at ${whereOf(is)}.`, ...said];
  });
  const kept = new Set(earlier.values());
  const gone = before.filter((entry) => !kept.has(entry));
  return [...changed, ...gone.map(({ name }) => `Removes ${name}.`)];
}

/** A change of an agent's servers, in words. */
export function Summary(changed: Changed): JSX.Element {
  return (
    <ul class="list summary">
      {sentences(changed).map((sentence) => (
        <li key={sentence}>{sentence}</li>
      ))}
    </ul>
  );
}
