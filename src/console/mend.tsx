import type { JSX } from 'preact';
import { Notice } from './parts.js';
import { allows, guards, operationsFor, withoutTools } from './restrictions.js';
import { listed } from './summary.js';
import type { Entry, Operation, Report } from './types.js';

const goneFrom = ({ servers }: Report, { name }: Entry): string[] =>
  servers.find((each) => each.name === name)?.drift?.unmatched ?? [];

/** The report's patch holds whole lists, so these are made anew from the present ones. */
export function mending(report: Report, servers: Entry[]): Operation[] {
  const moves = report.patch?.filter(({ path }) => /\/(url|transport)$/.test(path)) ?? [];
  const lists = servers.flatMap((entry) =>
    operationsFor(entry, withoutTools(entry, goneFrom(report, entry))),
  );
  return [...moves, ...lists];
}

/** A tool that seems gone may only have a new name, under which nothing restricts it. */
export function MendWarnings({
  report,
  servers,
}: {
  report: Report;
  servers: Entry[];
}): JSX.Element {
  return (
    <>
      {servers.map((entry) => {
        const lost = goneFrom(report, entry).filter(
          (tool) => !allows(entry, tool) || guards(entry, tool),
        );
        const added = report.servers.find(({ name }) => name === entry.name)?.drift?.added ?? [];
        return (
          lost.length > 0 && (
            <Notice
              key={entry.name}
              tone="warn"
              title={`This drops the block or approval of ${listed(lost)}.`}
            >
              If {entry.name} has renamed them, restrict the new names under Tools first.
              {added.length > 0 && ` New there: ${listed(added)}.`}
            </Notice>
          )
        );
      })}
    </>
  );
}
