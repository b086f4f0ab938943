import type { JSX } from 'preact';
import { Empty, Heading, Problem } from '../parts.js';
import { RequestCard } from '../request-card.js';
import type { PersonRequest } from '../types.js';

/** `first` is the request that a link led to. */
export function Requests({
  requests,
  error,
  first,
  changed,
}: {
  requests?: PersonRequest[];
  error?: Error;
  first?: string;
  changed(): void;
}): JSX.Element {
  const ordered = requests?.toSorted((a, b) => Number(b.id === first) - Number(a.id === first));
  return (
    <>
      <Heading title="Requests" />
      <Problem error={error} />
      {ordered?.length === 0 && (
        <Empty title="Nothing is waiting">
          When a model needs a credential, an answer or your consent, it asks here.
        </Empty>
      )}
      {ordered?.map((request) => (
        <RequestCard key={request.id} request={request} answered={changed} />
      ))}
    </>
  );
}
