import { validEntries } from '../../config/servers.js';
import type { VerifiedTool } from '../../mcp/verify/connection.js';
import type { Access } from '../../policy/access.js';
import { accessAfter, verifyEntry } from '../../policy/connect.js';
import { parametersOf, tokensOf } from '../../schemas/signature.js';
import { wrapSchema } from '../../schemas/wrap.js';
import { PatchbayError } from '../../system/errors.js';
import { compact } from '../../system/json.js';
import { cleanText, count, offerNearest, quote } from '../../system/text.js';
import { entryToVerify } from '../../tools/candidate.js';
import type { Cli } from '../cli.js';
import { configOf } from '../cli.js';
import { colors, safe } from '../output.js';
import { wayToAccept } from '../wording.js';
import { candidateOf } from './verify.js';

function describe({ name, definition, readOnly }: VerifiedTool, access: Access | undefined) {
  const { schema } = wrapSchema(definition.inputSchema, 'input');
  return compact({
    ...definition,
    signature: `${name}(${parametersOf(schema)
      .map(({ text }) => text)
      .join(', ')})`,
    tokens: tokensOf(definition),
    readOnly,
    allowed: access && access !== 'hidden' && access !== 'denied',
    needsApproval: access && access === 'approval',
    withheld: access === 'withheld' || undefined,
  });
}

type Described = ReturnType<typeof describe>;

const tokensIn = (tools: Described[]): number => tools.reduce((sum, tool) => sum + tool.tokens, 0);

function heading(tool: Described, isLocked: boolean): string[] {
  const { signature, tokens, readOnly, allowed, needsApproval, withheld } = tool;
  const marks = [
    readOnly && 'read-only',
    allowed === false && 'not allowed',
    needsApproval && 'needs approval',
    withheld && `withheld until ${wayToAccept(isLocked)}`,
  ];
  const facts = [...marks.filter(Boolean), `about ${count(tokens, 'token')}`].join(', ');
  return [colors.bold(safe(signature)), colors.dim(`  ${facts}`)];
}

function showOne(tool: Described, isLocked: boolean): string[] {
  const { schema } = wrapSchema(tool.inputSchema, 'input');
  const rows = parametersOf(schema).flatMap(({ text, description }) => [
    `  ${safe(text)}`,
    ...(description ? [colors.dim(`      ${safe(description).replaceAll('\n', '\n      ')}`)] : []),
  ]);
  return [
    ...heading(tool, isLocked),
    '',
    safe(tool.description),
    ...(rows.length > 0 ? ['', ...rows] : []),
  ];
}

function showAll(tools: Described[], isLocked: boolean): string[] {
  const total = (some: Described[]): string =>
    `${count(some.length, 'tool')}, about ${count(tokensIn(some), 'token')}`;
  const allowed = tools.filter((tool) => tool.allowed !== false && !tool.withheld);
  const own = allowed.length < tools.length ? ` The agent gets ${total(allowed)}.` : '';
  const lines = tools.flatMap((tool) => [
    ...heading(tool, isLocked),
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
  const config = await configOf(cli);
  const { entry, configured } = entryToVerify(config, {
    ...(await candidateOf(cli, target)),
    credential: cli.flags.credential,
  });
  const verification = await verifyEntry(cli.context, entry, { configured: validEntries(config) });
  const known = configured && (await accessAfter(cli.context, configured, verification));
  const access = new Map(known?.tools.map((tool) => [tool.name, tool.access]));
  const all = verification.tools.map((tool) => describe(tool, access.get(tool.name)));
  const unread = verification.warnings.filter(({ code }) => code === 'lock_damaged');
  cli.warn(unread);
  const chosen = all.filter((tool) => name === undefined || tool.name === name);
  if (name !== undefined && chosen.length === 0) {
    const names = all.map((tool) => tool.name);
    const message = `${quote(target)} has no tool ${quote(name)}.${offerNearest(name, names)}`;
    throw new PatchbayError('unknown_tool', message);
  }
  const isLocked = known?.pins.level === 'locked';
  cli.print({ ok: true, tools: chosen, tokens: tokensIn(chosen) }, () =>
    name === undefined
      ? showAll(chosen, isLocked)
      : chosen.flatMap((tool) => showOne(tool, isLocked)),
  );
}
