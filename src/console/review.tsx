import type { ComponentChildren, JSX } from 'preact';
import { useState } from 'preact/hooks';
import { ApiError, agentPath, api, readServers } from './api.js';
import { link, useAction, useLoad } from './hooks.js';
import { Busy, Diff, Notice, Problem, Warnings } from './parts.js';
import { OwnRequest } from './request-card.js';
import { Summary } from './summary.js';
import type { Effect, Entry, Operation } from './types.js';

export type Config = Awaited<ReturnType<typeof readServers>>;

/** A patch is made from the servers as they then are, so that it holds no stale list. */
export type Change = ((servers: Entry[]) => Operation[]) | { undo: string };

interface Preview {
  config: { mcpServers?: Entry[] };
  configHash: string;
  diff: string;
  effects?: Effect[];
  warnings: { message: string }[];
}

export interface ReviewProps {
  agent: string;
  /** What the person was looking at. */
  config: Config;
  change: Change;
  /** After saving, or discarding. */
  done(): void;
  cancel(): void;
  /** Whether the server takes each user's own login, which the operator need not have. */
  ownLogin?: boolean;
  /** A way out of a refusal. */
  offer?(refusal: ApiError, servers: Entry[]): ComponentChildren;
  children?: ComponentChildren;
}

const isStale = (error: unknown): boolean => error instanceof ApiError && error.status === 412;

/** A refusal because a server is away, and not because of what the change says. */
const isDown = (error: unknown): boolean =>
  error instanceof ApiError &&
  // With another status, it is patchbay itself that is away.
  error.status === 422 &&
  ['unreachable', 'timeout', 'dns', 'server_error'].includes(error.code);

/**
 * Shows a change, and saves exactly that. A change by someone else in between is shown and never
 * overwritten.
 */
export function Review({ agent, change, done, cancel, ...given }: ReviewProps): JSX.Element {
  const [{ servers, etag }, setConfig] = useState(given.config);
  const [theirs, setTheirs] = useState<Config>();
  const [noVerify, setNoVerify] = useState(false);

  async function write(dryRun: boolean): Promise<Preview> {
    const query = `?dryRun=${dryRun}${noVerify ? '&noVerify=true' : ''}`;
    const headers = { 'if-match': etag };
    return typeof change === 'function'
      ? api('PATCH', `${agentPath(agent)}/config${query}`, change(servers), headers)
      : api('POST', `${agentPath(agent)}/undo${query}`, { revision: change.undo }, headers);
  }
  const preview = useLoad(
    () =>
      write(true).catch(async (error) => {
        if (!isStale(error)) throw error;
        setTheirs(await readServers(agent));
        return undefined;
      }),
    `${etag} ${noVerify}`,
  );
  async function save(): Promise<void> {
    try {
      await write(false);
    } catch (error) {
      // The write may have been made, and only its reply lost.
      const now = await readServers(agent).catch(() => Promise.reject(error));
      if (now.etag === etag) throw error;
      if (!now.etag.includes(`"${preview.value?.configHash}"`)) return setTheirs(now);
    }
    done();
  }
  const saving = useAction();
  const error = preview.error ?? saving.error;
  const requestId = error instanceof ApiError ? error.requestId : undefined;
  const lacksLogin = error instanceof ApiError && error.code === 'auth_required';
  const shown = preview.loading || preview.error ? undefined : preview.value;

  if (theirs) {
    const rebase = (): void => {
      setConfig(theirs);
      setTheirs(undefined);
    };
    return (
      <section class="stack" aria-label="Conflict">
        <Notice tone="bad" title="Someone else changed this agent in the meantime.">
          <span>
            Nothing was saved. Their change is in the{' '}
            <a href={link('agents', agent, 'history')}>history</a>.
          </span>
        </Notice>
        <Summary before={servers} after={theirs.servers} />
        <div class="actions">
          <button type="button" class="primary" onClick={rebase}>
            Review mine on top of theirs
          </button>
          <button type="button" onClick={done}>
            Discard mine
          </button>
        </div>
      </section>
    );
  }
  return (
    <section class="stack" aria-label="Review">
      {preview.loading && <Busy>Checking the change</Busy>}
      {requestId ? (
        <OwnRequest id={requestId} answered={preview.reload} declined={cancel} />
      ) : (
        <Problem error={error} />
      )}
      {shown && (
        <Summary
          before={servers}
          after={shown.config.mcpServers ?? []}
          effects={shown.effects ?? []}
        />
      )}
      {error instanceof ApiError && given.offer?.(error, servers)}
      {given.children}
      {noVerify && <Notice tone="warn">It will be saved without connecting to the server.</Notice>}
      <Warnings warnings={shown?.warnings} />
      {shown?.diff && (
        <details>
          <summary>Diff</summary>
          <Diff text={shown.diff} />
        </details>
      )}
      {shown?.diff === '' && <p class="muted">This changes nothing.</p>}
      <div class="actions footer start">
        <button
          type="button"
          class="primary"
          disabled={!shown}
          aria-busy={saving.busy}
          onClick={saving.run(save)}
        >
          Save
        </button>
        {(isDown(error) || (given.ownLogin && lacksLogin)) && !noVerify && (
          <button type="button" onClick={() => setNoVerify(true)}>
            Go on without connecting
          </button>
        )}
        <button type="button" onClick={cancel}>
          Back
        </button>
      </div>
    </section>
  );
}
