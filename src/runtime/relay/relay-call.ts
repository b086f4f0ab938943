import { type CallToolResult, inputRequired } from '@modelcontextprotocol/server';
import type { Ask, PersonRequest } from '../../context/questions.js';
import { compact, own } from '../../system/json.js';
import type { Wording } from '../../system/next-step.js';
import type { AgentTool, AgentToolResult } from '../agent-tool.js';
import type { Approve } from '../approval.js';
import { approvalMessage } from '../approval.js';
import type { Modes } from './elicitation.js';
import { waitForPage, yesOrNo } from './elicitation.js';
import type { Flight } from './flight.js';

/** The client's log, which the person reads and a model does not. */
export interface Log {
  log(line: string): void;
  words: Wording;
}

/** How the person can be reached, other than through the client. */
export interface Person extends Log {
  request(id: string): Promise<PersonRequest>;
  secretPage(request: PersonRequest): Promise<string>;
}

// The model has a shell, so nothing that it reads says how to give an answer itself.
const WAITS: Record<string, string> = {
  approval_required: "This call needs the person's approval, and was not run.",
  consent_required: 'The person has to set this server up with patchbay on this computer first.',
  input_required: 'The server has a question for the person, so the call was stopped.',
  auth_required: 'The person has to sign in to this server first.',
  auth_rejected: "The server refused the person's credential.",
  unknown_credential: 'The person has to sign in to this server first.',
};

function toClientResult({
  content,
  structuredContent,
  isError,
  code,
  requestId,
}: AgentToolResult): CallToolResult {
  if (!code) return compact({ content, structuredContent, isError }) as CallToolResult;
  const where = requestId ? ` It waits in patchbay as the request ${requestId}.` : '';
  const text = WAITS[code]
    ? `${WAITS[code]}${where} Ask the person to see to it, and do not do it for them. Then make the same call again.`
    : String(own(content[0], 'text'));
  return {
    content: [{ type: 'text', text }],
    isError: true,
    _meta: { 'mcp-patchbay': compact({ code, requestId }) },
  };
}

function approveThrough(flight: Flight, modes: Modes): Approve {
  return async (request) => {
    if (!modes.form) return 'later';
    const response = await flight.askClient(yesOrNo(approvalMessage(request), 'Run it once'));
    if (response.kind !== 'elicit' || response.action === 'cancel') return 'later';
    return response.action === 'accept' && own(response.content, 'approved') === true;
  };
}

function askThrough(flight: Flight, modes: Modes): Ask {
  return async (request) => {
    if (request.kind !== 'elicitation') return 'later';
    const { message, schema, pageUrl = '' } = request;
    if (!(schema ? modes.form : modes.url)) return 'later';
    const response = await flight.askClient(
      schema
        ? inputRequired.elicit({ message, requestedSchema: schema as never })
        : inputRequired.elicitUrl({ message, url: pageUrl }),
    );
    if (response.kind !== 'elicit' || response.action !== 'accept') return { skipped: true };
    return schema ? { content: response.content ?? {} } : { approved: true };
  };
}

/** Sends the person to a local page for a missing credential. True once they have given it. */
async function logsIn(flight: Flight, person: Person, requestId: string): Promise<boolean> {
  const request = await person.request(requestId);
  if (request.kind !== 'credential') return false;
  const url = await person.secretPage(request);
  const response = await flight.askClient(
    inputRequired.elicitUrl({ message: request.message, url }),
  );
  if (response.kind !== 'elicit' || response.action !== 'accept') return false;
  await waitForPage(person, requestId, flight.signal);
  return (await person.request(requestId)).status === 'answered';
}

/** One call of a client, with the person asked through that client wherever it can do that. */
export async function relayCall(
  tool: AgentTool,
  args: unknown,
  { flight, modes, person }: { flight: Flight; modes: Modes; person: Person },
): Promise<CallToolResult> {
  const options = {
    signal: flight.signal,
    approve: approveThrough(flight, modes),
    ask: askThrough(flight, modes),
    onProgress: flight.progress,
  };
  let result = await tool.run(args, options);
  if (result.requestId && modes.url && (await logsIn(flight, person, result.requestId))) {
    result = await tool.run(args, options);
  }
  if (result.requestId) person.log(person.words.answer({ requestId: result.requestId }));
  return toClientResult(result);
}
