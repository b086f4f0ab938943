import { within } from '../system/async.js';
import { PatchbayError } from '../system/errors.js';
import { toFailure } from './diagnose.js';
import type { SessionTransport } from './session-transport.js';
import type { SessionSettings } from './settings.js';
import type { ListOptions, ServerTool } from './tool-list.js';
import { listTools } from './tool-list.js';

/**
 * A server of the newer era tells of changes only to a client that has asked. Once that stream
 * ends, changes may go unseen, so the tools count as changed.
 */
export function subscribeToTools(transport: SessionTransport): void {
  if (transport.subscribed || !transport.announcesChanges) return;
  transport.subscribed = true;
  const ended = (): void => {
    transport.subscribed = false;
    transport.toolsChanged = true;
  };
  const notifications = { toolsListChanged: true };
  transport.request('subscriptions/listen', { notifications }, true).then(ended, ended);
}

/** Not every server tells of a change, and a pooled session can last for days. */
const LIST_LASTS_MS = 60_000;

/** Gives what returns a session's tools, listed anew when they have changed or are old. */
export function currentTools(
  transport: SessionTransport,
  settings: SessionSettings,
  listing: ListOptions,
  first: ServerTool[],
): () => Promise<ServerTool[]> {
  let latest = Promise.resolve(first);
  let listedAt = Date.now();

  async function listAgain(): Promise<ServerTool[]> {
    const known = transport.warnings.length;
    try {
      if (listing.modern) subscribeToTools(transport);
      const tools = await within(listTools(transport, settings, listing), settings.timeoutMs);
      if (tools) return tools;
      throw new PatchbayError('timeout', 'The server did not list its changed tools in time.');
    } catch (error) {
      transport.toolsChanged = true;
      throw toFailure(error, settings);
    } finally {
      // The same warnings would pile up with every listing.
      transport.warnings.length = known;
    }
  }

  return () => {
    if (transport.toolsChanged || Date.now() - listedAt > LIST_LASTS_MS) {
      listedAt = Date.now();
      transport.toolsChanged = false;
      latest = listAgain();
    }
    return latest;
  };
}
