// Rules on what the entries say. None of them contacts a server.

import { onSameOrigin } from '../../config/entry.js';
import { placesOfSecrets } from '../../config/plain-secret.js';
import type { AgentConfig, Fault } from '../../config/schema.js';
import { assertServerArray, nameOf, serversOf } from '../../config/servers.js';
import { traitsOf } from '../../config/store.js';
import { cleanName } from '../../schemas/names.js';
import type { Warning } from '../../system/errors.js';
import { PatchbayError } from '../../system/errors.js';
import { own, toPointer } from '../../system/json.js';
import { secretsIn } from '../../system/mask.js';
import { cleanText, quote } from '../../system/text.js';
import { faultAt, MOST_FAULTS } from '../refusal.js';
import type { Rule } from '../rule.js';

const N8N_SERVERS = 20;

/**
 * What a write touches must fit the schema. Faults elsewhere are warnings, so that a broken config
 * can be mended one entry at a time.
 */
export const valid: Rule = {
  on: ['write', 'check'],
  stage: 'schema',
  config(_context, { occasion, before, after, servers }) {
    assertServerArray(after);
    const path = '/mcpServers';
    const faults: Fault[] = [];
    const warnings: Warning[] = [];
    if (occasion === 'write' && servers.length > N8N_SERVERS) {
      const message = `n8n takes ${N8N_SERVERS} servers, and this agent has ${servers.length}.`;
      warnings.push({ code: 'many_servers', path, message });
    }
    if (after.mcpServers === null && before.mcpServers !== null) {
      const message = 'mcpServers must be an array. To clear it, replace it with [].';
      faults.push({ path, code: 'invalid_value', message });
    }
    for (const server of servers) {
      (server.untouched ? warnings : faults).push(...server.faults.slice(0, MOST_FAULTS));
    }
    return { faults: faults.map(faultAt), warnings };
  },
};
function describeClash(name: string, owner: string): string {
  if (owner === name) return `There already is a server named ${quote(name)}`;
  return `${quote(name)} and ${quote(owner)} give their tools the same prefix`;
}

/** Names are unique, also as the prefixes of tools. */
export const uniqueNames: Rule = {
  on: ['write', 'check'],
  stage: 'schema',
  config(_context, { after, servers }) {
    const named = serversOf(after).map((entry, index) => ({
      name: nameOf(entry),
      path: `/mcpServers/${index}/name`,
      untouched: servers[index]?.untouched,
    }));
    // The untouched claim their names first, so that the fault lands on what the write brought.
    named.sort((a, b) => Number(b.untouched) - Number(a.untouched));
    const owners = new Map<string, string>();
    const faults: Fault[] = [];
    const warnings: Warning[] = [];
    for (const { name, path, untouched } of named) {
      if (name === undefined) continue;
      const owner = owners.get(cleanName(name));
      if (owner === undefined) {
        owners.set(cleanName(name), name);
        continue;
      }
      const message = `${describeClash(name, owner)}. Choose another name, or change that server.`;
      (untouched ? warnings : faults).push({ path, code: 'duplicate_name', message });
    }
    return { faults: faults.map(faultAt), warnings };
  },
};

/** Later versions of n8n take any name that we do. */
const N8N_NAME = /^[\w-]+$/;

/** Warns once, when a write brings a name that n8n 2.24 refuses. */
export const n8nNames: Rule = {
  on: ['write'],
  stage: 'schema',
  server(_context, { entry: { name }, previous, path }) {
    if (name === previous?.name || N8N_NAME.test(name)) return undefined;
    const advice = 'If the agent runs there, use only letters, digits, _ and -.';
    const message = `n8n 2.24 refuses the name ${quote(name)}. ${advice}`;
    return { warnings: [{ code: 'n8n_refuses_name', path: `${path}/name`, message }] };
  },
};

/** Warns of a secret that is being written into the config. */
export const noSecrets: Rule = {
  on: ['write'],
  stage: 'policy',
  server(_context, { entry, path, reconnects }) {
    if (!reconnects || placesOfSecrets(entry).length === 0) return undefined;
    const advice = 'A credential would keep it out of the config.';
    const message = `${quote(entry.name)} seems to hold a secret. ${advice}`;
    return { warnings: [{ code: 'secret_in_config', path, message }] };
  },
};

/** `metadata.nodeTypeName` is as a search source gave it for that server. */
export const nodeTypes: Rule = {
  on: ['write'],
  stage: 'policy',
  async server(context, { entry, previous }, { restoring }) {
    const nodeTypeName = entry.metadata?.nodeTypeName;
    if (nodeTypeName === undefined || restoring) return undefined;
    const sameUrl = own(previous, 'url') === own(entry, 'url');
    // A person may move a server within its origin and keep its type.
    const sameServer = sameUrl || (!context.trust.model && onSameOrigin(entry, previous));
    if (sameServer && previous?.metadata?.nodeTypeName === nodeTypeName) return undefined;
    const { isOffered } = await import('../../registry/search.js');
    if (await isOffered(context, entry, nodeTypeName)) return undefined;
    const message = `No search result gives the nodeTypeName ${quote(nodeTypeName)} for this server.`;
    throw new PatchbayError('unknown_node_type', message, {
      path: '/metadata/nodeTypeName',
      hint: 'Copy metadata only from its search result, and otherwise leave it out.',
    });
  },
};

/** The result fits the host's own schema. What was wrong before the write is only a warning. */
export const hostSchema: Rule = {
  on: ['write'],
  stage: 'schema',
  async config({ agentSchema, config }, { before, after, servers }) {
    if (!agentSchema) return {};
    const { project } = traitsOf(config);
    const issuesOf = async (value: AgentConfig) => {
      // Behind a view, the schema describes the host's document and not what we see of it.
      const document = project ? (await project(value)).document : value;
      return agentSchema.safeParse(document).error?.issues ?? [];
    };
    const issues = await issuesOf(after);
    if (issues.length === 0) return {};

    const keyOf = ({ path, message }: (typeof issues)[number]): string => toPointer(path) + message;
    const known = new Set((await issuesOf(before)).map(keyOf));
    const secrets = secretsIn(after);
    const faults: Fault[] = [];
    const warnings: Warning[] = [];
    for (const issue of issues) {
      const [field, index] = issue.path;
      const inServer = field === 'mcpServers' && typeof index === 'number';
      const isOld = inServer ? servers[index]?.untouched : known.has(keyOf(issue));
      const list = isOld ? warnings : faults;
      if (list.length >= MOST_FAULTS) continue;
      const message = cleanText(issue.message, 200, secrets);
      list.push({ path: toPointer(issue.path), code: 'invalid_value', message });
    }
    return { faults: faults.map(faultAt), warnings };
  },
};
