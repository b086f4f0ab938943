import pLimit from 'p-limit';
import { TASK_TOOLS } from '../../bundles/tasks.js';
import { maskSecrets } from '../../config/mask.js';
import type { Fault, ServerEntry } from '../../config/schema.js';
import { connectionKey, isVisible, namedTools } from '../../config/servers.js';
import { requireConsent } from '../../requests/consent.js';
import { PatchbayError, type Warning } from '../../system/errors.js';
import { offerNearest, quote } from '../../system/text.js';
import {
  recentVerification,
  type Verification,
  verifyConnection,
} from '../../verify/connection.js';
import { connectionChanged } from '../check.js';
import { permit } from '../permit.js';
import { type Context, Refusal, toFault } from '../refusal.js';
import type { Touched } from '../shape.js';

export type Verifier = (context: Context, entry: ServerEntry) => Promise<Verification>;

export const verifyUnlessRecent: Verifier = async (context, entry) =>
  (await recentVerification(context, entry)) ?? verifyConnection(context, entry);

function namesToCheck(touched: Touched): ReturnType<typeof namedTools> {
  const had = connectionChanged(touched) || !touched.previous ? [] : namedTools(touched.previous);
  const known = new Set(had.map(({ field, tool }) => `${field} ${tool}`));
  const sameMode = touched.previous?.toolFilter?.mode === touched.entry.toolFilter?.mode;
  return namedTools(touched.entry).filter(
    ({ field, tool }) => !known.has(`${field} ${tool}`) || (field === 'toolFilter' && !sameMode),
  );
}

function assertWorksAsGiven({ entry }: Touched, { moved, transport, url }: Verification): void {
  if (!moved) return;
  const field = transport === entry.transport ? 'url' : 'transport';
  const message = `The server does not work as given. It works with transport "${transport}" at ${maskSecrets(url)}`;
  throw new PatchbayError(`wrong_${field}`, `${message} - write those.`, { path: `/${field}` });
}

async function hiddenTaskTools({ bundles }: Context, { entry, path }: Touched): Promise<Warning[]> {
  if (entry.transport !== 'bundle' || !entry.toolFilter) return [];
  const tools = await bundles.get(entry.bundle).then(
    (bundle) => bundle.tools,
    () => [],
  );
  const background = tools.find((tool) => tool.background && isVisible(entry, tool.name));
  const hidden = TASK_TOOLS.map(({ name }) => name).filter((name) => !isVisible(entry, name));
  if (!background || hidden.length === 0) return [];
  const message = `${background.name} runs in the background, and the filter hides ${hidden.join(', ')}, with which the agent follows such tasks.`;
  return [
    { code: 'task_tools_hidden', path: `${path}/toolFilter`, tool: background.name, message },
  ];
}

/** Rules 3 and 4: each new connection works, and each new name is one of its tools. Gives what was verified. */
export async function checkWorks(
  context: Context,
  touched: readonly Touched[],
  verifier: Verifier,
  warnings: Warning[],
): Promise<Map<ServerEntry, Verification>> {
  const verified = new Map<ServerEntry, Verification>();
  const running = new Map<string, Promise<Verification>>();
  let requestId: string | undefined;

  async function check(each: Touched): Promise<Fault[]> {
    const { entry, path } = each;
    const changed = connectionChanged(each);
    const names = namesToCheck(each);
    warnings.push(...(await hiddenTaskTools(context, each)));
    if (!changed && names.length === 0) return [];
    try {
      // The policy has not looked at a connection that stays, and someone may have written it by hand.
      if (!changed) await requireConsent(context, await permit(context, entry, [entry]));
      const verifying = running.get(connectionKey(entry)) ?? verifier(context, entry);
      running.set(connectionKey(entry), verifying);
      const verification = await verifying;
      if (changed) assertWorksAsGiven(each, verification);
      if (changed)
        warnings.push(
          ...verification.warnings.slice(0, 5).map((warning) => ({ ...warning, path })),
        );
      verified.set(entry, verification);
    } catch (error) {
      requestId ??= (error as PatchbayError).details?.requestId;
      return [toFault(error, path)];
    }
    const tools = verified.get(entry)?.tools.map(({ name }) => name) ?? [];
    const known = new Set(tools);
    return names
      .filter(({ tool }) => !known.has(tool))
      .slice(0, 20)
      .map(({ field, index, tool }) => ({
        path: `${path}/${field}/tools/${index}`,
        code: 'unknown_tool',
        message: `${quote(entry.name)} has no tool ${quote(tool)}.${offerNearest(tool, tools)} Use the names that verify lists.`,
      }));
  }

  const errors = (
    await (touched.length > 1 ? pLimit(16).map(touched, check) : Promise.all(touched.map(check)))
  ).flat();
  if (errors.length > 0) throw new Refusal('verify', errors, requestId);
  return verified;
}
