// What verify says of a server that the agent has already.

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

/** Says what the entry allows now, and suggests nothing that the person left out. */
export function asConfigured(verified: Verified, access: ServerAccess): Verified {
  const hidden = namesWith(access, 'hidden');
  const allowed = verified.suggested.toolFilter.tools.filter((name) => !hidden.has(name));
  const risky = new Set([
    ...(verified.suggested.approval?.tools ?? []),
    ...namesWith(access, 'approval', 'withheld'),
  ]);
  const suggested = suggestion(
    allowed,
    allowed.filter((name) => risky.has(name)),
  );
  return { ...withAccess(verified, access), suggested };
}
