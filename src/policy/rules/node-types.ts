import { onSameOrigin } from '../../config/entry.js';
import type { Caller } from '../../context/context.js';
import { isOffered } from '../../registry/search.js';
import { PatchbayError } from '../../system/errors.js';
import { own } from '../../system/json.js';
import { quote } from '../../system/text.js';
import type { Touched } from '../normalise.js';
import type { Findings, Rule } from '../rule.js';
import { checkEach } from '../rule.js';

async function checkNodeType(context: Caller, touched: Touched): Promise<Findings> {
  const { entry, previous } = touched;
  const nodeTypeName = entry.metadata?.nodeTypeName;
  if (nodeTypeName === undefined) return {};
  const sameUrl = own(previous, 'url') === own(entry, 'url');
  // A person may move a server within its origin and keep its type.
  const sameServer = sameUrl || (!context.trust.model && onSameOrigin(entry, previous));
  if (sameServer && previous?.metadata?.nodeTypeName === nodeTypeName) return {};
  if (await isOffered(context, entry, nodeTypeName)) return {};
  const message = `No search result gives the nodeTypeName ${quote(nodeTypeName)} for this server.`;
  throw new PatchbayError('unknown_node_type', message, {
    path: '/metadata/nodeTypeName',
    hint: 'Copy metadata only from its search result, and otherwise leave it out.',
  });
}

/** `metadata.nodeTypeName` is as a search source gave it for that server. */
export const nodeTypesRule: Rule = {
  stage: 'policy',
  check: (context, { touched, restoring }) =>
    restoring ? {} : checkEach(touched, (each) => checkNodeType(context, each)),
};
