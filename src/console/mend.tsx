import type { JSX } from 'preact';
import { serverPointer } from './api.js';
import { Notice } from './parts.js';
import { listed } from './summary.js';
import type { Entry, Operation, Report } from './types.js';

const LISTS = ['toolFilter', 'approval'] as const;
type List = (typeof LISTS)[number];

function entryNamed(servers: Entry[], name: string): Entry {
  const entry = servers.find((each) => each.name === name);
  if (!entry) throw new Error(`This agent has no server "${name}".`);
  return entry;
}

function namesIn(entry: Entry, field: List): string[] {
  const list = entry[field];
  return (list && 'tools' in list && list.tools) || [];
}

/** The names that the report's patch takes out of one list, and those that it puts in for them. */
function editOf({ patch }: Report, seen: Entry, field: List): { out: string[]; in: string[] } {
  const path = `${serverPointer(seen.name)}/${field}`;
  const operation = patch?.find((each) => each.path.startsWith(path));
  const was = namesIn(seen, field);
  const is = operation ? ((operation.value ?? []) as string[]) : was;
  return {
    out: was.filter((name) => !is.includes(name)),
    in: is.filter((name) => !was.includes(name)),
  };
}

/** The report's patch holds whole lists, so these are made anew from the present ones. */
export function mending(report: Report, seen: Entry, servers: Entry[]): Operation[] {
  const entry = entryNamed(servers, seen.name);
  const moves = report.patch?.filter(({ path }) => /\/(url|transport)$/.test(path)) ?? [];
  const lists = LISTS.flatMap((field): Operation[] => {
    const edit = editOf(report, seen, field);
    if (edit.out.length === 0 || entry[field]?.mode !== seen[field]?.mode) return [];
    const kept = namesIn(entry, field).filter((name) => !edit.out.includes(name));
    const value = [...new Set([...kept, ...edit.in])];
    const path = `${serverPointer(entry.name)}/${field}`;
    if (field === 'approval' && value.length === 0) return [{ op: 'remove', path }];
    return [{ op: 'replace', path: `${path}/tools`, value }];
  });
  return [...moves, ...lists];
}

/** A tool that seems gone may only have a new name, under which nothing restricts it. */
export function MendWarning({
  report,
  entry,
}: {
  report: Report;
  entry: Entry;
}): JSX.Element | null {
  const guards = LISTS.filter((field) => entry[field]?.mode !== 'allow');
  const lost = new Set(guards.flatMap((field) => editOf(report, entry, field).out));
  const added = report.servers[0]?.drift?.added ?? [];
  if (lost.size === 0) return null;
  return (
    <Notice tone="warn" title={`This drops the block or approval of ${listed([...lost])}.`}>
      If {entry.name} has renamed them, restrict the new names under Tools first.
      {added.length > 0 && ` New there: ${listed(added)}.`}
    </Notice>
  );
}
