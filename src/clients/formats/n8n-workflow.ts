import { isOAuthType } from '../../config/credential-kinds.js';
import { CREDENTIAL_TYPES } from '../../config/entry.js';
import { listOf } from '../../schemas/walk.js';
import { hasReference } from '../../system/environment.js';
import { compact, isObject, type JsonObject, own, valueAt } from '../../system/json.js';
import type { Client, Portable, ToolRules } from './client.js';
import { filled, mapOf, namesOf, objectAt, textOf } from './common.js';
import { unknownKeysNote } from './other-keys.js';

const NODE_TYPE = '@n8n/n8n-nodes-langchain.mcpClientTool';
/** From this version of the node on, the default transport is streamable HTTP and not SSE. */
const STREAMABLE_VERSION = 1.2;
/** The distance between new nodes on n8n's canvas. */
const NODE_SPACING = 200;

const PARAMETERS = [
  'endpointUrl',
  'sseEndpoint',
  'serverTransport',
  'authentication',
  'include',
  'includeTools',
  'excludeTools',
  'options',
];
/** The other nodes that reach an MCP server. */
const OTHER_MCP_NODE = /^@n8n\/mcp-registry\.|\.mcp(Registry)?Client(Tool)?$/;

const nodesOf = ({ nodes }: JsonObject): JsonObject[] => listOf(nodes).filter(isObject);
const typeFor = (authentication: string): string =>
  String(own(CREDENTIAL_TYPES, authentication) ?? authentication);

/** n8n computes a text such as `={{ $json.url }}` while the workflow runs. */
const isExpression = (value: unknown): boolean =>
  typeof value === 'string' && /^=.*\{\{/s.test(value);

function reasonToSkip(node: JsonObject, url: string | undefined): string | undefined {
  if (node.disabled) return 'It is disabled.';
  const { include, includeTools, excludeTools } = mapOf(node.parameters);
  const used: unknown[] = [url];
  if (include === 'selected') used.push(includeTools);
  if (include === 'except') used.push(excludeTools);
  if (used.flat().some(isExpression)) return 'It uses an expression, which has no fixed value.';
  return url ? undefined : 'It has no URL.';
}

function includeMode({ allow, deny }: ToolRules): string | undefined {
  if (allow) return 'selected';
  return deny?.length ? 'except' : undefined;
}

/**
 * An export leaves out every parameter that has its default, and the defaults depend on the node's
 * version.
 */
function readNode(node: JsonObject, isReviewed: boolean): Portable {
  const parameters = mapOf(node.parameters);
  const {
    serverTransport = Number(node.typeVersion ?? 1) < STREAMABLE_VERSION ? 'sse' : 'httpStreamable',
    include,
    includeTools = [],
    excludeTools,
  } = parameters;
  const url = textOf(parameters.endpointUrl ?? parameters.sseEndpoint);
  const authentication = textOf(parameters.authentication) ?? 'none';
  const held = own(node.credentials, typeFor(authentication));
  const allow = include === 'selected' ? namesOf(includeTools) : undefined;
  const notes = unknownKeysNote(Object.keys(parameters).filter((key) => !PARAMETERS.includes(key)));
  if (allow?.length === 0) {
    notes.push('It selects no tools. n8n may then show all of them; here it shows none.');
  }
  if (own(parameters.options, 'timeout')) {
    notes.push('Its timeout is for calls, which an entry does not hold.');
  }
  return compact({
    name: String(node.name ?? 'server'),
    url: url?.replace(/^=/, ''),
    transport: serverTransport === 'sse' ? 'sse' : 'streamableHttp',
    credential:
      authentication === 'none'
        ? undefined
        : { authentication, id: textOf(own(held, 'id')), name: textOf(own(held, 'name')) },
    allow,
    deny: include === 'except' ? filled(namesOf(excludeTools)) : undefined,
    ask: isReviewed ? ['*'] : undefined,
    skip: reasonToSkip(node, url),
    notes,
  });
}

/** Gives a test for whether a node's calls pass through a human-review node. */
function reviewsIn(document: JsonObject): (name: unknown) => boolean {
  const reviews = nodesOf(document).filter(({ type }) => String(type).endsWith('HitlTool'));
  const names = new Set(reviews.map(({ name }) => name));
  return (name) =>
    listOf(valueAt(document, ['connections', String(name), 'ai_tool']))
      .flat()
      .some((link) => names.has(own(link, 'node')));
}

export const n8nWorkflow: Client = {
  id: 'n8n-workflow',
  literalAddress: true,
  container: 'nodes',
  files: () => [],
  recognises: (document) => Array.isArray(document.nodes),
  read(document) {
    const isReviewed = reviewsIn(document);
    return nodesOf(document).flatMap((node) => {
      if (node.type === NODE_TYPE) return readNode(node, isReviewed(node.name));
      if (!OTHER_MCP_NODE.test(String(node.type))) return [];
      const skip = `Nodes of type ${node.type} are not read. Add its server with \`patchbay add\`.`;
      return { name: String(node.name ?? 'server'), skip };
    });
  },
  write(document, { name, url, transport, credential, headers = {}, allow, deny, ask }, losses) {
    if (!url) {
      return losses.skip('n8n reaches only remote servers. `patchbay serve` gives a bundle a URL.');
    }
    if (allow?.length === 0) {
      return losses.skip('It allows no tools, and n8n would take that for all.');
    }
    if (credential?.authentication === 'basicAuth' || !Object.values(headers).every(hasReference)) {
      return losses.skip('Its node takes no HTTP Basic or plain headers. Use a header credential.');
    }
    const nodes = nodesOf(document);
    const existing = nodes.find((node) => node.name === name);
    if (existing && existing.type !== NODE_TYPE) {
      return losses.skip('Another kind of node has this name.');
    }
    if (ask?.length && !(existing && reviewsIn(document)(name))) losses.widens('approval');
    if (credential) losses.note('Choose its credential in n8n.');
    if (!existing) losses.note('Connect its node to an agent in n8n.');

    const authentication =
      credential &&
      (isOAuthType(credential.authentication) ? 'mcpOAuth2Api' : credential.authentication);
    const node = existing ?? { name, type: NODE_TYPE, position: [0, NODE_SPACING * nodes.length] };
    node.typeVersion = Math.max(Number(node.typeVersion ?? 0), STREAMABLE_VERSION);
    const { sseEndpoint: _old, ...kept } = mapOf(node.parameters);
    node.parameters = compact({
      options: {},
      ...kept,
      endpointUrl: url,
      serverTransport: transport === 'sse' ? 'sse' : 'httpStreamable',
      authentication,
      include: includeMode({ allow, deny }),
      includeTools: allow,
      excludeTools: filled(deny),
    });
    if (authentication) {
      objectAt(node, 'credentials')[typeFor(authentication)] ??= compact({
        id: credential?.id,
        name: credential?.name,
      });
    }
    if (!existing) document.nodes = [...listOf(document.nodes), node];
    document.connections ??= {};
  },
};
