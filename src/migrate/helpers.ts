import { invalidInput } from '../system/errors.js';
import { parseHttpUrl } from '../system/fetch.js';
import { isObject } from '../system/json.js';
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

/** A URL without a query stands for the same address with any. */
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
      if ((server === undefined || entry.name === server) && (!wanted || isAt(entry, wanted)))
        change(entry);
    }
  };
}

/** Moves every server at `from` to `to`. An entry keeps its own query, unless `from` or `to` has one. */
export function moveUrl({
  from,
  to,
  transport,
}: {
  from: string;
  to: string;
  transport?: 'streamableHttp' | 'sse';
}): Up {
  const keepsQuery = !requireUrl(from).search && !requireUrl(to).search;
  return forEach({ url: from }, (entry) => {
    entry.url = to + (keepsQuery ? new URL(entry.url).search : '');
    if (transport && transport !== (entry.transport ?? 'streamableHttp'))
      entry.transport = transport;
  });
}

export function renameServer({ from, to }: { from: string; to: string }): Up {
  return forEach({ server: from }, (entry) => {
    entry.name = to;
  });
}

/** Renames a tool in filters and approvals. */
export function renameTool({
  from,
  to,
  ...selection
}: ServerSelection & { from: string; to: string }): Up {
  return forEach(selection, ({ toolFilter, approval }) => {
    for (const list of [toolFilter, approval].filter(
      (each) => Array.isArray(each?.tools) && each.tools.includes(from),
    )) {
      list.tools = [...new Set(list.tools.map((tool: string) => (tool === from ? to : tool)))];
    }
  });
}

/** Replaces a credential's id. `authentication` then follows from the type of the new one. */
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

/** Requires approval for these tools besides those that need it already, or without `tools` for all. */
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
