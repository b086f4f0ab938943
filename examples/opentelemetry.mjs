// Turns patchbay's events into OpenTelemetry spans. `toSpans` is the part to copy.
import { context, SpanKind, SpanStatusCode, trace } from '@opentelemetry/api';
import { AsyncLocalStorageContextManager } from '@opentelemetry/context-async-hooks';
import {
  BasicTracerProvider,
  InMemorySpanExporter,
  SimpleSpanProcessor,
} from '@opentelemetry/sdk-trace-base';
import { createPatchbay, memoryStore } from 'mcp-patchbay';
import { startNotesServer } from './support/notes-server.mjs';

/**
 * An event is emitted within the work that caused it, so the active span is its parent.
 * @param {import('@opentelemetry/api').Tracer} tracer
 * @returns {import('mcp-patchbay').OnEvent}
 */
const toSpans = (tracer) => (event) => {
  const who = {
    'patchbay.scope': event.scope,
    'user.id': event.user,
    'gen_ai.agent.id': event.agent,
  };
  if (event.type !== 'tool.call' && event.type !== 'server.verify') {
    // What takes no time is noted on the request's span. An `error` itself is left out, since a
    // host's own errors may hold anything.
    return trace.getActiveSpan()?.addEvent(event.type, who, new Date(event.at));
  }
  const tool = event.type === 'tool.call' ? event.tool : undefined;
  const end = new Date(event.at);
  const span = tracer.startSpan(tool ? `execute_tool ${tool}` : `verify ${event.server}`, {
    kind: SpanKind.CLIENT,
    startTime: new Date(end.getTime() - event.durationMs),
    attributes: { ...who, 'patchbay.server': event.server, 'gen_ai.tool.name': tool },
  });
  if (!event.ok) {
    span.setStatus({ code: SpanStatusCode.ERROR });
    span.setAttribute('error.type', event.code ?? 'tool_error');
  }
  span.end(end);
};

// Your own setup goes here, with an exporter that sends the spans somewhere.
const exporter = new InMemorySpanExporter();
const provider = new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] });
context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable());
const tracer = provider.getTracer('chat');

const server = await startNotesServer();
const patchbay = createPatchbay({
  store: memoryStore(),
  secretKey: crypto.randomUUID(),
  network: { allowHosts: [server.host] },
  policy: { requireApproval: 'writes' },
  onEvent: toSpans(tracer),
});
const notes = { name: 'notes', url: server.url, authentication: 'bearerAuth', credential: '@user' };

await tracer.startActiveSpan('chat', async (span) => {
  const agent = await patchbay.connect(
    { mcpServers: [notes] },
    { user: 'ann', ask: () => ({ secret: server.token }), approve: () => false },
  );
  await agent.tools.notes_list_notes.run();
  await agent.tools.notes_add_note.run({ text: 'Ship on Friday.' });
  await agent.close();
  span.end();
});
await patchbay.close();
server.close();

await provider.forceFlush();
const spans = exporter.getFinishedSpans();
for (const { name, parentSpanContext, attributes, events } of spans) {
  const parent = spans.find((each) => each.spanContext().spanId === parentSpanContext?.spanId);
  const noted = events.length > 0 ? `, with ${events.map((each) => each.name).join(' ')}` : '';
  console.log(
    `${name}${parent ? ` in ${parent.name}` : ''}: ${attributes['error.type'] ?? 'ok'}${noted}`,
  );
}
