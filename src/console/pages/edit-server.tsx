import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { readServers, serverPointer } from '../api.js';
import { Diagnosis, healthOf } from '../health.js';
import { go, link, useLoad } from '../hooks.js';
import { Busy, Heading, Problem } from '../parts.js';
import { Review } from '../review.js';
import { ToolPicker } from '../tool-picker.js';
import type { Entry, Operation, Restrictions } from '../types.js';

function operationsFor(entry: Entry, chosen: Restrictions): Operation[] {
  return (['toolFilter', 'approval'] as const).flatMap((field) => {
    const path = `${serverPointer(entry.name)}/${field}`;
    return chosen[field]
      ? { op: 'add', path, value: chosen[field] }
      : entry[field]
        ? { op: 'remove', path }
        : [];
  });
}

export function EditServer({ agent, name }: { agent: string; name: string }): JSX.Element {
  const { value, error, loading } = useLoad(async () => {
    const { servers, etag } = await readServers(agent);
    const entry = servers.find((each) => each.name === name);
    const health = (await healthOf(agent, etag)).servers.find((each) => each.name === name);
    if (!entry || !health) throw new Error('This agent has no such server.');
    return { entry, etag, health };
  });
  const [draft, setDraft] = useState<{ chosen: Restrictions; reviewing: boolean }>();

  function content({ entry, etag, health }: NonNullable<typeof value>): JSX.Element {
    if (!health.ok) return <Diagnosis failure={health} />;
    if (!draft?.reviewing) {
      return (
        <ToolPicker
          tools={health.tools}
          initial={draft?.chosen ?? entry}
          done={(chosen) => setDraft({ chosen, reviewing: true })}
        />
      );
    }
    const operations = operationsFor(entry, draft.chosen);
    return (
      <Review
        agent={agent}
        etag={etag}
        operations={operations}
        saved={() => go('agents', agent)}
        cancel={() => setDraft({ ...draft, reviewing: false })}
      />
    );
  }
  return (
    <>
      <Heading title={`Tools of ${name}`} back={[agent, link('agents', agent)]} />
      {loading && <Busy>Connecting</Busy>}
      <Problem error={error} />
      {value && content(value)}
    </>
  );
}
