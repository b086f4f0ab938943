import type { ServerEntry } from '../../config/entry.js';
import { validEntries } from '../../config/servers.js';
import type { VerifiedTool } from '../../mcp/verify/connection.js';
import { verifyEntry } from '../../policy/permit.js';
import { reachOf, runsFreely, shows } from '../../policy/reach.js';
import { parametersOf, tokensOf } from '../../schemas/signature.js';
import { wrapSchema } from '../../schemas/wrap.js';
import { PatchbayError } from '../../system/errors.js';
import { compact } from '../../system/json.js';
import { cleanText, count, offerNearest, quote } from '../../system/text.js';
import { entryToVerify } from '../../tools/candidate.js';
import type { Cli } from '../cli.js';
import { colors, safe } from '../output.js';
import { candidateOf } from './verify.js';
import { withheldTools } from './withheld.js';

function describe(tool: VerifiedTool, entry: ServerEntry, isConfigured: boolean) {
  const { name, definition, readOnly, denied } = tool;
  const reach = reachOf(entry);
  const allowed = shows(reach, name) && !denied;
  const { schema } = wrapSchema(definition.inputSchema, 'input');
  return compact({
    ...definition,
    signature: `${name}(${parametersOf(schema)
      .map(({ text }) => text)
      .join(', ')})`,
    tokens: tokensOf(definition),
    readOnly,
    allowed: isConfigured ? allowed : undefined,
    needsApproval: isConfigured ? allowed && (!runsFreely(reach, name) || tool.guarded) : undefined,
  });
}

type Described = ReturnType<typeof describe> & { withheld?: boolean };

function heading(tool: Described): string[] {
  const { signature, tokens, readOnly, allowed, needsApproval, withheld } = tool;
  const marks = [
    readOnly && 'read-only',
    allowed === false && 'not allowed',
    needsApproval && 'needs approval',
    withheld && 'withheld until `patchbay lock`',
  ];
  const facts = [...marks.filter(Boolean), `about ${count(tokens, 'token')}`].join(', ');
  return [colors.bold(safe(signature)), colors.dim(`  ${facts}`)];
}

function showOne(tool: Described): string[] {
  const { schema } = wrapSchema(tool.inputSchema, 'input');
  const rows = parametersOf(schema).flatMap(({ text, description }) => [
    `  ${safe(text)}`,
    ...(description ? [colors.dim(`      ${safe(description).replaceAll('\n', '\n      ')}`)] : []),
  ]);
  return [...heading(tool), '', safe(tool.description), ...(rows.length > 0 ? ['', ...rows] : [])];
}

function showAll(tools: Described[]): string[] {
  const total = (some: Described[]): string =>
    `${count(some.length, 'tool')}, about ${count(
      some.reduce((sum, { tokens }) => sum + tokens, 0),
      'token',
    )}`;
  const allowed = tools.filter((tool) => tool.allowed !== false && !tool.withheld);
  const own = allowed.length < tools.length ? ` The agent gets ${total(allowed)}.` : '';
  const lines = tools.flatMap((tool) => [
    ...heading(tool),
    `  ${safe(cleanText(tool.description, 160))}`,
    '',
  ]);
  return [...lines, `${total(tools)} in each request.${own}`];
}

export async function tools(
  cli: Cli<{ credential?: string }>,
  target: string,
  name: string | undefined,
): Promise<void> {
  const config = (await cli.context.config.read()) ?? {};
  const { entry, configured } = entryToVerify(config, {
    ...(await candidateOf(cli, target)),
    credential: cli.flags.credential,
  });
  const verification = await verifyEntry(cli.context, entry, { configured: validEntries(config) });
  const withheld = configured && (await withheldTools(cli, configured));
  const all = verification.tools.map((tool) => ({
    ...describe(tool, entry, configured !== undefined),
    ...(withheld?.has(tool.name) && { withheld: true }),
  }));
  const chosen = all.filter((tool) => name === undefined || tool.name === name);
  if (name !== undefined && chosen.length === 0) {
    const nearest = offerNearest(
      name,
      all.map((tool) => tool.name),
    );
    throw new PatchbayError(
      'unknown_tool',
      `${quote(target)} has no tool ${quote(name)}.${nearest}`,
    );
  }
  const tokens = chosen.reduce((sum, tool) => sum + tool.tokens, 0);
  cli.print({ ok: true, tools: chosen, tokens }, () =>
    name === undefined ? showAll(chosen) : chosen.flatMap(showOne),
  );
}
