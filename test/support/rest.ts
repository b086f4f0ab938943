import { createClient } from '../../src/http/client/index.js';
import { createHandler } from '../../src/http/index.js';
import { closing, tempDir } from './cleanup.js';

export const TOKEN = 'operator-token';

/** A REST client over a fetch function. */
export function restClient(fetch, base, token = TOKEN) {
  async function send(method, path, body, headers) {
    const type = method === 'PATCH' ? 'application/json-patch+json' : 'application/json';
    const init = {
      method,
      headers: { authorization: `Bearer ${token}`, 'content-type': type, ...headers },
    };
    const response = await fetch(
      new Request(`${base}/v1${path}`, {
        ...init,
        body: typeof body === 'string' ? body : JSON.stringify(body),
      }),
    );
    const text = await response.text();
    return {
      status: response.status,
      headers: response.headers,
      etag: response.headers.get('etag'),
      text,
      body: text && JSON.parse(text),
    };
  }
  const config = (id) => `/agents/${encodeURIComponent(id)}/config`;
  const get = (path) => send('GET', path);
  return {
    send,
    get,
    post: (path, body) => send('POST', path, body),
    read: (id) => get(config(id)),
    create: (id, body = {}) => send('PUT', config(id), body, { 'if-none-match': '*' }),
    patch: async (id, operations, query = '') =>
      send('PATCH', config(id) + query, operations, { 'if-match': (await get(config(id))).etag }),
    as: (other) => restClient(fetch, base, other),
  };
}

export function inProcess(options = {}) {
  const handler = closing(createHandler({ token: TOKEN, home: tempDir(), ...options }));
  return { handler, ...restClient(handler.fetch, `http://localhost${options.basePath ?? ''}`) };
}

/** `patchbay serve` on a free port. */
export async function serving(cli, args = [], env = {}) {
  const running = cli.begin(['serve', '--port', '0', ...args], {
    env: { PATCHBAY_TOKEN: TOKEN, ...env },
  });
  const [url] = await running.printed(/http:\/\/[\d.:]+/);
  return { running, url, ...restClient(fetch, url) };
}

/** The package's own client, for a handler of `inProcess`. */
export function clientOf({ handler }, token = TOKEN) {
  const fetch = (url, init) => handler.fetch(new Request(url, init));
  return createClient({ baseUrl: 'http://localhost', token, fetch });
}
