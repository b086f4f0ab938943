import { invalidInput } from '../../system/errors.js';
import { parseHttpUrl } from '../../system/fetch.js';
import { isObject } from '../../system/json.js';
import type { Draft, Up } from './migration.js';

type Entry = Draft['mcpServers'][number];

/** Which servers are meant: by name, by URL, or with neither all of them. */
export interface ServerSelection {
  server?: string;
  url?: string;
}

function requireUrl(text: string): URL {
  const url = parseHttpUrl(text);
  if (url) return url;
  throw invalidInput(
    'A migration was given a URL that is not http(s).',
    'Give it in full, as in https://host/mcp.',
  );
}

/** Whether the entry is at this URL. When `wanted` has no query, the entry may have any. */
function isAt({ url }: Entry, wanted: URL): boolean {
  const given = typeof url === 'string' ? parseHttpUrl(url) : undefined;
  const place = ({ origin, pathname }: URL): string => origin + pathname.replace(/\/$/, '');
  return (
    given !== undefined &&
    place(given) === place(wanted) &&
    (!wanted.search || given.search === wanted.search)
  );
}

function forEach({ server, url }: ServerSelection, change: (entry: Entry) => void): Up {
  const wanted = url === undefined ? undefined : requireUrl(url);
  return ({ mcpServers }) => {
    for (const entry of mcpServers.filter(isObject)) {
      const hasName = server === undefined || entry.name === server;
      if (hasName && (!wanted || isAt(entry, wanted))) change(entry);
    }
  };
}

/**
 * Moves every server at `from` to `to`. An entry keeps the parameters of its query that neither
 * of them names.
 *
 * @example
 * const up = moveUrl({ from: 'https://crm.example/v1/mcp', to: 'https://crm.example/v2/mcp' });
 */
export function moveUrl({
  from,
  to,
  transport,
}: {
  from: string;
  to: string;
  transport?: 'streamableHttp' | 'sse';
}): Up {
  const named = new Set([from, to].flatMap((url) => [...requireUrl(url).searchParams.keys()]));
  const isOwn = (pair: string): boolean =>
    [...new URLSearchParams(pair).keys()].some((name) => !named.has(name));
  return forEach({ url: from }, (entry) => {
    // As text, since URLSearchParams would encode a `${NAME}`.
    const kept = new URL(entry.url).search.slice(1).split('&').filter(isOwn).join('&');
    entry.url = kept ? `${to}${to.includes('?') ? '&' : '?'}${kept}` : to;
    if (transport && transport !== (entry.transport ?? 'streamableHttp')) {
      entry.transport = transport;
    }
  });
}

/**
 * Renames the server called `from`.
 *
 * @example
 * const up = renameServer({ from: 'crm', to: 'sales' });
 */
export function renameServer({ from, to }: { from: string; to: string }): Up {
  return forEach({ server: from }, (entry) => {
    entry.name = to;
  });
}

/**
 * Renames a tool in filters and approvals.
 *
 * @example
 * const up = renameTool({ server: 'crm', from: 'find_contact', to: 'search_contacts' });
 */
export function renameTool({
  from,
  to,
  ...selection
}: ServerSelection & { from: string; to: string }): Up {
  return forEach(selection, ({ toolFilter, approval }) => {
    const lists = [toolFilter, approval].filter(
      (list) => Array.isArray(list?.tools) && list.tools.includes(from),
    );
    for (const list of lists) {
      const renamed = list.tools.map((tool: string) => (tool === from ? to : tool));
      list.tools = [...new Set(renamed)];
    }
  });
}

/**
 * Replaces a credential's id. `authentication` then follows from the type of the new one.
 *
 * @example
 * const up = replaceCredential({ server: 'crm', from: oldCredential.id, to: newCredential.id });
 */
export function replaceCredential({
  from,
  to,
  ...selection
}: ServerSelection & { from: string; to: string }): Up {
  return forEach(selection, (entry) => {
    if (entry.credential !== from) return;
    entry.credential = to;
    entry.authentication = undefined;
  });
}

/**
 * Requires approval for these tools besides those that need it already, or without `tools` for all.
 *
 * @example
 * const up = requireApproval({ server: 'crm', tools: ['delete_contact'] });
 */
export function requireApproval({
  tools,
  ...selection
}: ServerSelection & { tools?: readonly string[] } = {}): Up {
  return forEach(selection, (entry) => {
    if (!tools) entry.approval = { mode: 'global' };
    else if (tools.length > 0 && entry.approval?.mode !== 'global') {
      entry.approval = {
        mode: 'selected',
        tools: [...new Set([...(entry.approval?.tools ?? []), ...tools])],
      };
    }
  });
}
