import type { Candidate } from '../context/questions.js';

/** A stored credential as a choice. The console bundles this file. */
export function labelOfCandidate({
  name,
  agents = [],
  rejected,
}: Pick<Candidate, 'name' | 'agents' | 'rejected'>): string {
  const facts = [
    agents.length > 0 ? `used by ${agents.join(', ')}` : 'unused',
    rejected && 'rejected',
  ];
  return `${name} (${facts.filter(Boolean).join('; ')})`;
}
