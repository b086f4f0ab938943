import type { JSX } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { ToolCall, ToolList, ToolResult } from '../http/client/contract.js';
import { stringifyExact } from '../system/exact-json.js';
import { api } from './api.js';
import { link, useAction } from './hooks.js';
import { Notice, Problem } from './parts.js';
import { firstDraft, type Member, shapeOf, valueFrom } from './schema-shape.js';
import { Argument, Members } from './tool-arguments.js';

const AS_JSON: Member = { name: 'Arguments', required: true, shape: { kind: 'json' } };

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
  const shape = shapeOf(inputSchema, inputSchema);
  const [draft, setDraft] = useState(() => firstDraft(shape));
  // For what no field can hold, such as an empty text or a member that the schema does not name.
  const [json, setJson] = useState(shape.kind === 'object' ? undefined : '{}');
  const entered = () =>
    json === undefined ? valueFrom({ ...AS_JSON, shape }, draft) : valueFrom(AS_JSON, json);
  const submit = run(async () =>
    send({ tool: name, arguments: entered() as ToolCall['arguments'] }),
  );
  const switchView = run(async () =>
    setJson(json === undefined ? stringifyExact(entered(), 2) : undefined),
  );
  const end = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    if (last || error) end.current?.scrollIntoView({ block: 'nearest' });
  }, [last, error]);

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
      {json === undefined && shape.kind === 'object' ? (
        <Members members={shape.members()} draft={draft} set={setDraft} />
      ) : (
        <Argument member={AS_JSON} draft={json} set={(text) => setJson(String(text))} />
      )}
      <div class="actions">
        <button type="submit" aria-busy={busy}>
          Run
        </button>
        {shape.kind === 'object' && (
          <button type="button" class="quiet" onClick={switchView}>
            {json === undefined ? 'Edit as JSON' : 'Discard the JSON'}
          </button>
        )}
        <span class="muted">This is a real call, under the saved settings.</span>
      </div>
      <div ref={end} class="stack outcome">
        <Problem error={error} />
        {last && outcome(last)}
      </div>
    </form>
  );
}
