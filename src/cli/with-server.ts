import { parseEntry } from '../config/schema.js';
import type { Failure } from '../mcp/verify/result.js';
import { consentsToConnect } from '../policy/connect.js';
import { requireConsent } from '../requests/consent.js';
import type { Agent } from '../runtime/agent.js';
import type { ApprovalRequest } from '../runtime/approval.js';
import { invalidInput, PatchbayError } from '../system/errors.js';
import { stringifyExact, wrapNumbers } from '../system/exact-json.js';
import { parseJsonOr } from '../system/json.js';
import { quote } from '../system/text.js';
import type { Cli } from './cli.js';
import { confirms, entryNamed } from './cli.js';

/** A running agent asks for nothing, so a project's consent is asked for before it starts. */
async function consentToStart({ context, flags, interactive }: Cli, raw: unknown): Promise<void> {
  const { entry } = parseEntry(raw);
  if (!entry || !context.projectRoot || !(flags.yes || interactive)) return;
  const needed = await consentsToConnect(context, entry);
  const ofProject = needed.filter(({ lasting }) => lasting);
  await requireConsent(context, ofProject);
}

/** JSON that was typed as an argument, or `-` for stdin. */
export async function typedArguments(cli: Cli, json: string): Promise<unknown> {
  const input = parseJsonOr(wrapNumbers(json === '-' ? await cli.readStdin() : json));
  if (input !== undefined) return input;
  throw invalidInput(
    'The arguments are not valid JSON.',
    `Give an object, as in '{"text": "hi"}'.`,
  );
}

export function unlessFailed<Result extends { ok: true }>(result: Result | Failure): Result {
  if (result.ok) return result;
  throw new PatchbayError(result.code, result.error, { hint: result.hint });
}

export async function withServer(
  cli: Cli<{ timeoutMs?: number }>,
  server: string,
  work: (agent: Agent, entry: unknown) => Promise<void>,
): Promise<void> {
  const entry = await entryNamed(cli, server);

  async function approve({ tool, arguments: args }: ApprovalRequest): Promise<boolean> {
    const isApproved = await confirms(cli, `Call ${tool} with ${stringifyExact(args)}?`);
    if (isApproved || cli.interactive) return isApproved;
    throw new PatchbayError('declined', `${quote(tool)} needs approval, and was not run.`, {
      hint: 'Give --yes to approve it.',
    });
  }

  await consentToStart(cli, entry);
  const agent = await cli.core.connect(
    cli.context,
    { mcpServers: [entry] },
    { approve, callTimeoutMs: cli.flags.timeoutMs, ownNames: true, byHand: true },
  );
  try {
    agent.servers.forEach(unlessFailed);
    await work(agent, entry);
  } finally {
    await agent.close();
  }
}
