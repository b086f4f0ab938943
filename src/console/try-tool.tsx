import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { ToolCall, ToolList, ToolResult } from '../http/client/contract.js';
import { stringifyExact } from '../system/exact-json.js';
import { api } from './api.js';
import { link, useAction } from './hooks.js';
import { Notice, Problem } from './parts.js';
import { ArgumentFields, argumentsOf } from './tool-arguments.js';

/** A tool's parameters, as a form that calls it. `path` is its server's in the API. */
export function TryTool({
  path,
  tool: { name, inputSchema },
}: {
  path: string;
  tool: ToolList['tools'][number];
}): JSX.Element {
  const [last, setLast] = useState<{ call: ToolCall; result: ToolResult }>();
  const { run, busy, error } = useAction();
  async function send(call: ToolCall): Promise<void> {
    setLast(undefined);
    setLast({ call, result: await api<ToolResult>('POST', `${path}/call`, call) });
  }
  function submit(event: Event): void {
    const form = new FormData(event.currentTarget as HTMLFormElement);
    run(async () => send({ tool: name, arguments: argumentsOf(inputSchema, form) }))(event);
  }

  function outcome({ call, result }: NonNullable<typeof last>): JSX.Element {
    if (result.code !== 'approval_required') {
      return (
        <Notice tone={result.ok ? 'good' : 'bad'} title={result.ok ? 'Result' : 'It failed'}>
          <code class="command">{result.text || 'No text.'}</code>
          {result.requestId && <a href={link('requests', result.requestId)}>Answer the request</a>}
        </Notice>
      );
    }
    return (
      <Notice tone="warn" title={`${name} needs your approval.`}>
        <code class="command">{stringifyExact(call.arguments, 2)}</code>
        <div class="actions">
          <button type="button" onClick={run(() => send({ ...call, approved: true }))}>
            Run it once
          </button>
          <button type="button" onClick={() => setLast(undefined)}>
            Cancel
          </button>
        </div>
      </Notice>
    );
  }
  return (
    <form class="stack" aria-label={`Try ${name}`} onSubmit={submit}>
      <ArgumentFields schema={inputSchema} />
      <div class="actions">
        <button type="submit" aria-busy={busy}>
          Run
        </button>
        <span class="muted">This is a real call, under the saved settings.</span>
      </div>
      <Problem error={error} />
      {last && outcome(last)}
    </form>
  );
}
