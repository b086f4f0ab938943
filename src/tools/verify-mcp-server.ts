import * as z from 'zod';
import type { ServerEntry } from '../config/entry.js';
import { headersFromLines } from '../config/plain-headers.js';
import type { AgentConfig } from '../config/schema.js';
import { validEntries } from '../config/servers.js';
import type { Context } from '../context/context.js';
import { bindingOf } from '../credentials/binding.js';
import type { Verification, VerifyOptions } from '../mcp/verify/connection.js';
import type { Verified, VerifyResult } from '../mcp/verify/result.js';
import { failureOf, toVerified } from '../mcp/verify/result.js';
import { accessAfter, verifyEntry } from '../policy/connect.js';
import { showCommand } from '../policy/start-consent.js';
import { PROVIDERS, providerOf, providerOfAgent } from '../schemas/providers.js';
import { compact } from '../system/json.js';
import { maskSecrets } from '../system/mask.js';
import { reportTo } from '../system/report.js';
import { cut } from '../system/text.js';
import { entryToVerify, isByName } from './candidate.js';
import { allowedFirst, asConfigured, suggestingOnly, withAgreedTexts } from './configured-tools.js';
import { defineBuilderTool, publishedAs } from './define.js';
import { noteServers } from './recent.js';
import { pageOfTools } from './tool-page.js';

const MAX_TIMEOUT_MS = 120_000;
const COMMAND_LABEL_CHARS = 300;

function splitAssignment(line: string): [name: string, value: string] {
  const equals = line.indexOf('=');
  return [line.slice(0, equals), line.slice(equals + 1)];
}

/** Variables given as a list of `NAME=value`. */
const assignments = z
  .array(z.string().regex(/^[^=]+=/))
  .transform((lines) => Object.fromEntries(lines.map(splitAssignment)));

const headerLines = z.array(z.string().regex(/^[^:]+:/)).transform(headersFromLines);

/** A candidate can be verified even while the config does not parse, or its store is away. */
function readIfPossible(context: Context): Promise<AgentConfig | null | undefined> {
  return context.config.read().catch(reportTo(context, 'reading the config'));
}

function labelOf(entry: ServerEntry & { transport: 'stdio' }): string {
  const command = showCommand(maskSecrets(entry)).trim();
  return `${entry.name} (${cut(command, COMMAND_LABEL_CHARS)})`;
}

const queries = z.array(z.string()).max(20);

export const verifyMcpServer = defineBuilderTool({
  name: 'verify_mcp_server',
  description:
    'Connect to a server and list its tools. ' +
    'Give an entry or a search result, or only the name of a configured server.',
  annotations: { openWorldHint: true },
  input: {
    name: z.string(),
    url: z.string().optional(),
    transport: z.enum(['streamableHttp', 'sse', 'bundle', 'stdio']).optional(),
    authentication: z.string().optional(),
    credential: z.string().optional().describe('An id from ask_credential'),
    headers: publishedAs(
      z.union([z.record(z.string(), z.string()), headerLines], 'It must map names to texts'),
      z.array(z.string()).describe('Name: value'),
    ).optional(),
    bundle: z.string().optional(),
    command: z.string().optional(),
    args: z.array(z.string()).optional(),
    env: publishedAs(
      z.union([z.record(z.string(), z.string()), assignments], 'It must map names to texts'),
      z.array(z.string()).describe('NAME=value'),
    ).optional(),
    expand: z.boolean().optional(),
    cwd: z.string().optional(),
    connectionTimeoutMs: z.int().min(1).max(MAX_TIMEOUT_MS).optional(),
    provider: publishedAs(
      z.string().refine(providerOf, `It must be one of ${PROVIDERS.join(', ')}`),
      z.enum(PROVIDERS).describe("The agent's model, for warnings"),
    ).optional(),
    queries: publishedAs(
      z.union(
        [queries, z.string().transform((query) => [query])],
        'It must be a list of up to 20 texts',
      ),
      z.array(z.string()).describe('What the agent must do, or tool names'),
    ).optional(),
    limit: publishedAs(z.int().min(1).max(5000), z.number().describe('Tools on a page')).optional(),
    cursor: z.string().optional(),
  },
  mend({ credentialId, ...input }) {
    // ask_credential calls it credentialId, and models pass that name on.
    return { ...input, credential: input.credential ?? credentialId };
  },
  async run({ provider, queries, limit, cursor, ...input }, context) {
    const config =
      (await (isByName(input) ? context.config.read() : readIfPossible(context))) ?? {};
    const { entry, configured } = entryToVerify(config, input);
    if (context.trust.model) {
      const label = entry.transport === 'stdio' ? { label: labelOf(entry) } : {};
      await noteServers(context, [
        { name: entry.name, binding: { ...bindingOf(entry), ...label } },
      ]);
    }
    const options = {
      provider: providerOf(provider) ?? providerOfAgent(config),
      configured: validEntries(config),
      // A further page comes from the same listing.
      reuse: cursor !== undefined,
    };
    let verification = await verifyEntry(context, entry, options);
    const access = configured && (await accessAfter(context, configured, verification));
    if (access && context.trust.model)
      verification = withAgreedTexts(context, verification, access);
    function present(listed: Verification, asked?: Set<string>): Verified {
      const verified = toVerified(entry, listed);
      if (configured && access) return asConfigured(verified, configured, access, asked);
      return asked ? suggestingOnly(asked, verified) : verified;
    }
    const asked = queries?.filter((query) => query.trim());
    const page = compact({ queries: asked?.length ? asked : undefined, limit, cursor });
    const paged = context.results === 'compact' || Object.keys(page).length > 0;
    if (!paged) return present(verification);
    return pageOfTools(
      context,
      access ? allowedFirst(verification, access) : verification,
      page,
      present,
    );
  },
  fail: failureOf,
});

/** The same for a caller that is a program and no model, and so wants every tool at once. */
export function verifyInFull(
  context: Context,
  entry: object,
  { timeoutMs, provider, signal }: VerifyOptions = {},
): Promise<VerifyResult> {
  const timeouts = timeoutMs ? { verifyMs: timeoutMs, verifyStdioMs: timeoutMs } : {};
  const limits = { ...context.limits, ...timeouts };
  const tool = verifyMcpServer({ ...context, limits, results: 'full' });
  return tool.run({ name: 'server', provider, ...entry }, { signal });
}
