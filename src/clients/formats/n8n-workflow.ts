import { CREDENTIAL_TYPES, isOAuthType } from '../../config/schema.js';
import { listOf } from '../../schemas/walk.js';
import { compact, isObject, type JsonObject, own } from '../../system/json.js';
import type { Client, Portable } from './client.js';
import { filled, mapOf, namesOf, objectAt, textOf } from './common.js';

const NODE_TYPE = '@n8n/n8n-nodes-langchain.mcpClientTool';

const nodesOf = ({ nodes }: JsonObject): JsonObject[] => listOf(nodes).filter(isObject);
const typeFor = (authentication: string): string =>
  String(own(CREDENTIAL_TYPES, authentication) ?? authentication);

/** An export leaves out every parameter that has its default, and the defaults depend on the node's version. */
function readNode(node: JsonObject): Portable {
  const parameters = mapOf(node.parameters);
  const {
    serverTransport = Number(node.typeVersion ?? 1) < 1.2 ? 'sse' : 'httpStreamable',
    include,
    includeTools = [],
    excludeTools,
  } = parameters;
  const url = textOf(parameters.endpointUrl ?? parameters.sseEndpoint);
  const authentication = textOf(parameters.authentication) ?? 'none';
  const held = own(node.credentials, typeFor(authentication));
  const used = [
    url,
    include === 'selected' ? includeTools : include === 'except' ? excludeTools : undefined,
  ].flat();
  const computed = used.some((value) => typeof value === 'string' && /^=.*\{\{/s.test(value));
  const allow = include === 'selected' ? namesOf(includeTools) : undefined;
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
    skip: node.disabled
      ? 'It is disabled.'
      : computed
        ? 'It uses an expression, which has no fixed value.'
        : url
          ? undefined
          : 'It has no URL.',
    notes: [
      ...(allow?.length === 0
        ? ['It selects no tools. n8n may then show all of them; here it shows none.']
        : []),
      ...(own(parameters.options, 'timeout')
        ? ['Its timeout is for calls, which an entry does not hold.']
        : []),
    ],
  });
}

export const n8nWorkflow: Client = {
  id: 'n8n-workflow',
  container: 'nodes',
  files: () => [],
  recognises: (document) => Array.isArray(document.nodes),
  read: (document) =>
    nodesOf(document)
      .filter(({ type }) => type === NODE_TYPE)
      .map(readNode),
  write(document, { name, url, transport, credential, allow, deny, ask }, losses) {
    if (!url)
      return losses.skip('n8n reaches only remote servers. `patchbay serve` gives a bundle a URL.');
    if (allow?.length === 0)
      return losses.skip('It allows no tools, and n8n would take that for all.');
    const nodes = nodesOf(document);
    const existing = nodes.find((node) => node.name === name);
    if (existing && existing.type !== NODE_TYPE)
      return losses.skip('Another kind of node has this name.');
    if (ask?.length) losses.widens('approval');
    if (credential) losses.note('Choose its credential in n8n.');
    if (!existing) losses.note('Connect its node to an agent in n8n.');

    const authentication =
      credential &&
      (isOAuthType(credential.authentication) ? 'mcpOAuth2Api' : credential.authentication);
    const node = existing ?? { name, type: NODE_TYPE, position: [0, 200 * nodes.length] };
    node.typeVersion = Math.max(Number(node.typeVersion ?? 0), 1.2);
    const { sseEndpoint: _old, ...kept } = mapOf(node.parameters);
    node.parameters = compact({
      options: {},
      ...kept,
      endpointUrl: url,
      serverTransport: transport === 'sse' ? 'sse' : 'httpStreamable',
      authentication,
      include: allow ? 'selected' : deny?.length ? 'except' : undefined,
      includeTools: allow,
      excludeTools: filled(deny),
    });
    if (authentication)
      objectAt(node, 'credentials')[typeFor(authentication)] ??= compact({
        id: credential?.id,
        name: credential?.name,
      });
    if (!existing) document.nodes = [...listOf(document.nodes), node];
    document.connections ??= {};
  },
};
