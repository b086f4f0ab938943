import * as z from 'zod';
import type { ServerEntry } from '../config/entry.js';
import { maskSecrets } from '../config/mask.js';
import type { AgentConfig } from '../config/schema.js';
import { indexOfServer, requireEntry, serversOf, validEntries } from '../config/servers.js';
import type { EventContext } from '../context.js';
import { bindingOf } from '../credentials/binding.js';
import { verifyEntry } from '../policy/permit.js';
import { showCommand } from '../policy/start-consent.js';
import { PROVIDERS, providerOf, providerOfAgent } from '../schemas/providers.js';
import { invalidInput } from '../system/errors.js';
import { compact, isObject, type JsonObject } from '../system/json.js';
import { reportTo } from '../system/report.js';
import { cut } from '../system/text.js';
import { failureOf, toVerified } from '../verify/result.js';
import { toCandidate } from './candidate.js';
import { defineBuilderTool, publishedAs } from './define.js';
import { noteServers } from './recent.js';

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

/** A candidate can be verified even while the config does not parse, or its store is away. */
function readIfPossible(context: EventContext): Promise<AgentConfig | null | undefined> {
  return context.config.read().catch(reportTo(context, 'reading the config'));
}

function labelOf(entry: ServerEntry & { transport: 'stdio' }): string {
  const command = showCommand(maskSecrets(entry)).trim();
  return `${entry.name} (${cut(command, COMMAND_LABEL_CHARS)})`;
}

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
    bundle: z.string().optional(),
    command: z.string().optional(),
    args: z.array(z.string()).optional(),
    env: publishedAs(
      z.union([z.record(z.string(), z.string()), assignments], 'It must map names to texts'),
      z.array(z.string()).describe('NAME=value'),
    ).optional(),
    cwd: z.string().optional(),
    connectionTimeoutMs: z.int().min(1).max(MAX_TIMEOUT_MS).optional(),
    provider: publishedAs(
      z.string().refine(providerOf, `It must be one of ${PROVIDERS.join(', ')}`),
      z.enum(PROVIDERS).describe("The agent's model provider, if its config names none"),
    ).optional(),
  },
  mend({ credentialId, headers, ...input }) {
    if (isObject(headers) && Object.keys(headers).length > 0) {
      throw invalidInput(
        '"headers" is not a field here.',
        'Headers belong in a credential. Give its id as "credential".',
      );
    }
    // ask_credential calls it credentialId, and models pass that name on.
    return { ...input, credential: input.credential ?? credentialId };
  },
  async run({ provider, ...input }, context) {
    const byName = !input.url && !input.bundle && !input.command;
    const config = (await (byName ? context.config.read() : readIfPossible(context))) ?? {};
    const { credential, connectionTimeoutMs } = input;
    const configured =
      byName && (serversOf(config)[indexOfServer(config, input.name)] as JsonObject);
    const another = credential ? { credential, authentication: undefined } : {};
    const entry = requireEntry(
      configured
        ? compact({ ...configured, ...another, ...compact({ connectionTimeoutMs }) })
        : toCandidate(input),
    );
    if (context.trust.model) {
      const label = entry.transport === 'stdio' ? { label: labelOf(entry) } : {};
      await noteServers(context, [
        { name: entry.name, binding: { ...bindingOf(entry), ...label } },
      ]);
    }
    const options = {
      provider: providerOf(provider) ?? providerOfAgent(config),
      configured: validEntries(config),
    };
    return toVerified(entry, await verifyEntry(context, entry, options));
  },
  fail: failureOf,
});
