import * as z from 'zod';
import type { StreamedEvent } from '../event-feed.js';
import * as shapes from '../person-shapes.js';
import { type Call, route } from '../route.js';
import { auditPage } from '../shapes.js';

const MOST_UNREAD_BYTES = 512 * 1024;
/** Proxies drop a connection that is silent for long. */
const HEARTBEAT_MS = 15_000;
/** A caller is checked only when it connects, and must not keep a stream after losing its login. */
const LONGEST_MS = 15 * 60_000;

const HEADERS = {
  'content-type': 'text/event-stream',
  'cache-control': 'no-store, no-transform',
  'x-accel-buffering': 'no',
};

async function stream({ context, scope, agents, events, request }: Call): Promise<Response> {
  // Nobody would read or cancel the body.
  if (request.method === 'HEAD') return new Response(null, { headers: HEADERS });
  const { user } = context();
  const cleanUps: (() => void)[] = [];
  let open = true;
  let out: ReadableStreamDefaultController<Uint8Array>;

  function release(): void {
    open = false;
    for (const cleanUp of cleanUps.splice(0)) cleanUp();
  }
  function end(): void {
    if (open) out.close();
    release();
  }
  function write(text: string): void {
    if (!open) return;
    // To skip events would leave the reader wrong without knowing. Now it connects and loads anew.
    if ((out.desiredSize ?? 0) <= 0) end();
    else out.enqueue(new TextEncoder().encode(text));
  }
  function take(event: StreamedEvent): void {
    if (user !== undefined && event.user !== user) return;
    const agent = event.agent && agents.idOf(event.agent);
    write(`data: ${JSON.stringify({ ...event, agent })}\n\n`);
  }

  const body = new ReadableStream<Uint8Array>(
    {
      start(controller) {
        out = controller;
      },
      cancel: release,
    },
    new ByteLengthQueuingStrategy({ highWaterMark: MOST_UNREAD_BYTES }),
  );
  // Some servers hold the headers back until the body starts.
  write(': open\n\n');
  cleanUps.push(await events.watch(scope, { take, end }));
  const heartbeat = setInterval(write, HEARTBEAT_MS, ':\n\n');
  const lifetime = setTimeout(end, LONGEST_MS);
  request.signal.addEventListener('abort', end);
  cleanUps.push(() => {
    clearInterval(heartbeat);
    clearTimeout(lifetime);
    request.signal.removeEventListener('abort', end);
  });
  if (!open || request.signal.aborted) end();
  return new Response(body, { headers: HEADERS });
}

export const eventRoutes = [
  route({
    method: 'get',
    path: '/events',
    forUsers: true,
    summary: "The scope's events from now on, or a user's own. When it ends, connect and load anew",
    responses: { 200: shapes.event },
    replyType: 'text/event-stream',
    handle: stream,
  }),
];

const text = z.string().optional();
const time = text.describe('An ISO date or time, or an age such as 2h');

export const auditRoutes = [
  route({
    method: 'get',
    path: '/audit',
    summary: "The scope's audit trail, newest first",
    // Strict, since a misspelt filter would pass for an answer about everyone.
    query: z.strictObject({
      agent: text,
      user: text,
      type: text,
      server: text,
      tool: text,
      since: time,
      until: time,
      limit: z.coerce.number().int().min(1).max(1000).default(50),
      cursor: text,
    }),
    responses: { 200: auditPage },
    handle: ({ query, core, scope }) => core.audit(scope, query),
  }),
];
