// What verify says of a server that the agent has already.

import type { ServerEntry } from '../config/entry.js';
import type { App } from '../context/context.js';
import { sameDefinition } from '../mcp/definition.js';
import type { Verification } from '../mcp/verify/connection.js';
import type { Verified } from '../mcp/verify/result.js';
import { suggestion } from '../mcp/verify/result.js';
import type { Access, ServerAccess } from '../policy/access.js';
import { withAccess } from '../policy/connect.js';
import type { Warning } from '../system/errors.js';
import { cleanText, count } from '../system/text.js';

/** A building model is not shown the new text of a tool that differs from its pin, either. */
export function withAgreedTexts(
  { limits }: App,
  verification: Verification,
  access: ServerAccess,
): Verification {
  const unseen = access.tools.filter(
    ({ access, pin, listed }) =>
      listed && (access === 'withheld' || (pin && !sameDefinition(pin, listed))),
  );
  if (unseen.length === 0) return verification;
  const agreed = new Map(unseen.map(({ name, pin }) => [name, pin?.description ?? '']));
  const tools = verification.tools.map((tool) => {
    const description = agreed.get(tool.name);
    return description === undefined
      ? tool
      : { ...tool, description: cleanText(description, limits.descriptionChars) };
  });
  const quotesOne = ({ tool = '', tools = [tool] }: Warning): boolean =>
    tools.some((name) => agreed.has(name));
  const message = `${count(agreed.size, 'tool')} changed, and the agent does not get the new text until the person agrees.`;
  const warnings = verification.warnings.filter((warning) => !quotesOne(warning));
  return { ...verification, tools, warnings: [{ code: 'tool_changed', message }, ...warnings] };
}

const namesWith = ({ tools }: ServerAccess, ...wanted: Access[]): Set<string> =>
  new Set(tools.filter(({ access }) => wanted.includes(access)).map(({ name }) => name));

/** On a large server, the first page should show what the agent can do now. */
export function allowedFirst(verification: Verification, access: ServerAccess): Verification {
  const barred = namesWith(access, 'hidden', 'denied');
  const rank = ({ name }: { name: string }): number => Number(barred.has(name));
  return { ...verification, tools: verification.tools.toSorted((a, b) => rank(a) - rank(b)) };
}

/** What the queries ask for, of what verify would suggest. */
export function suggestingOnly(asked: Set<string>, verified: Verified): Verified {
  const { toolFilter, approval } = verified.suggested;
  const among = (tools: string[] = []): string[] => tools.filter((name) => asked.has(name));
  return { ...verified, suggested: suggestion(among(toolFilter.tools), among(approval?.tools)) };
}

/**
 * Says what the entry allows now. Its suggestion keeps all of that as it is, and adds what the
 * queries ask for, unless the person has excluded it by name.
 */
export function asConfigured(
  verified: Verified,
  { toolFilter }: ServerEntry,
  access: ServerAccess,
  asked?: Set<string>,
): Verified {
  const { toolFilter: offered, approval } = verified.suggested;
  const kept = namesWith(access, 'free', 'approval', 'withheld');
  const mayAdd = toolFilter?.mode === 'allow';
  const added = offered.tools.filter((name) => mayAdd && asked?.has(name) && !kept.has(name));
  const guarded = [
    ...namesWith(access, 'approval', 'withheld'),
    ...added.filter((name) => approval?.tools.includes(name)),
  ];
  return { ...withAccess(verified, access), suggested: suggestion([...kept, ...added], guarded) };
}
