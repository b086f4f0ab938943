import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { getRequestListener } from '@hono/node-server';
import { within } from '../system/async.js';
import { codeOf, PatchbayError } from '../system/errors.js';

export interface Listening {
  url: string;
  /** Takes no new request, and gives those under way some seconds to finish. */
  close(): Promise<void>;
}

const GRACE_MS = 10_000;

export async function listen(
  fetch: (request: Request) => Response | Promise<Response>,
  port: number,
  host = '127.0.0.1',
): Promise<Listening> {
  const server = createServer({ requestTimeout: 30_000 }, getRequestListener(fetch));
  await new Promise<void>((resolve, reject) =>
    server.once('error', reject).listen(port, host, resolve),
  ).catch((cause) => {
    const hint =
      codeOf(cause) === 'EADDRINUSE'
        ? 'The port is taken. Choose another.'
        : 'Check the host and the port.';
    throw new PatchbayError(
      'cannot_listen',
      `Cannot listen on ${host}:${port} (${codeOf(cause)}).`,
      { hint, cause },
    );
  });
  const name =
    host === '0.0.0.0' || host === '::' ? '127.0.0.1' : host.includes(':') ? `[${host}]` : host;
  return {
    url: `http://${name}:${(server.address() as AddressInfo).port}`,
    async close() {
      const closed = new Promise((resolve) => server.close(resolve));
      // A kept-alive connection becomes idle only once its reply is out.
      const sweep = setInterval(() => server.closeIdleConnections(), 25);
      await within(closed, GRACE_MS);
      clearInterval(sweep);
      server.closeAllConnections();
    },
  };
}
