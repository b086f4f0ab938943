// An entry of the trail, as a person would say it.

import type { AuditPage } from '../http/client/contract.js';

type Entry = AuditPage['entries'][number];

export const TYPES = {
  'tool.call': 'Calls',
  'tool.approval': 'Approvals that were used',
  request: 'Requests and answers',
  'config.write': 'Changes of an agent',
  'pins.record': 'Accepted tools',
  'tool.changed': 'Tools that changed',
  'credential.change': 'Credentials',
  'policy.deny': "The policy's refusals",
  'server.request': 'Resources and prompts',
};
const ASKED: Record<string, string> = {
  credential: 'a credential',
  question: 'an answer',
  consent: 'consent',
  elicitation: "an answer to a server's question",
};
const NOT_RUN: Record<string, string> = {
  approval_required: 'waits for approval',
  declined: 'was declined, and did not run',
  input_required: 'stopped for a question',
  auth_required: 'waits for a login',
  tool_changed: 'did not run, since the tool has changed',
  policy_denied: 'did not run, since the policy denies it',
  invalid_input: 'did not run, since its arguments were wrong',
};

const names = (list: unknown): string =>
  Array.isArray(list) ? [...new Set(list.map((each) => each.tool ?? each))].join(', ') : '';

function outcomeOf({ ok, code }: Entry): string {
  if (ok) return 'ran';
  return code
    ? (NOT_RUN[String(code)] ?? `failed (${String(code).replaceAll('_', ' ')})`)
    : 'ran, and reported an error';
}

/** `page` has the entries around it, among which is what became of an answer. */
export function sentenceOf(entry: Entry, page: Entry[], credentials: Map<string, string>): string {
  const { type, server, tool, kind, requestId, agent = 'an agent' } = entry;
  const who = entry.user ?? entry.actor;
  const by = entry.answeredBy ?? who;
  const caller = entry.user ? `${agent} for ${entry.user}` : agent;
  const call = `${tool} of ${server}`;
  const wanted = kind === 'approval' ? `approval of ${call}` : ASKED[String(kind)];
  switch (type) {
    case 'tool.call':
      return `${caller} called ${call}. It ${outcomeOf(entry)}.`;
    case 'server.request':
      return `${caller} sent ${entry.method} to ${server}. It ${outcomeOf(entry)}.`;
    case 'request.open':
      return `${caller} asked for ${wanted}.`;
    case 'request.answer': {
      if (entry.status === 'declined')
        return `${by} declined ${kind === 'approval' ? call : `to give ${wanted}`}, for ${agent}.`;
      if (kind !== 'approval') return `${by} gave ${wanted} to ${agent}.`;
      const then = page.find(
        (each) =>
          each.type === 'tool.call' &&
          each.requestId === requestId &&
          each.code !== 'approval_required',
      );
      return `${by} approved ${call}, for ${agent}.${then ? ` It then ${outcomeOf(then)}.` : ''}`;
    }
    case 'tool.approval':
      return `${caller} was told ${entry.approved ? 'yes' : 'no'}${entry.answeredBy ? ` by ${by}` : ''} for ${call}.`;
    case 'config.write':
      return `${who} changed ${names(entry.servers) || 'the settings'} of ${agent}.`;
    case 'pins.record':
      return `${who} accepted ${names(entry.tools) || 'the tools'} for ${agent}.`;
    case 'tool.changed':
      return `${call} has changed, and ${agent} ${entry.withheld ? 'no longer gets it' : 'does not get the change'}.`;
    case 'policy.deny':
      return `The policy refused ${[names(entry.tools), server].filter(Boolean).join(' of ') || 'a server'} to ${who}.`;
    case 'credential.change':
      return `${who} ${entry.change} the credential ${credentials.get(String(entry.credentialId)) ?? entry.credentialId}.`;
    default:
      return type === 'audit.gap' ? `${entry.lost} entries were lost here.` : `${type} by ${who}.`;
  }
}
