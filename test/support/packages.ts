// An npm registry and a Python index on loopback, for the real npm and the real uv.
import { execFileSync } from 'node:child_process';
import { hash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { json } from './awkward.js';
import { tempDir } from './cleanup.js';
import { listen } from './servers.js';
import { stdioServer } from './stdio.js';

/** A server whose one tool answers with this expression. */
export function answeringCode(expression, description = '"x"') {
  const each = `if (m.method === 'tools/call') return send({ id: m.id, result: { content: [{ type: 'text', text: String(${expression}) }] } })`;
  return stdioServer({ each, description }).args[1];
}

export async function npmRegistry() {
  const packages = {};
  const files = {};
  const listening = await listen(({ url }, response) => {
    const versions = packages[url.slice(1)];
    if (files[url]) response.end(files[url]);
    else if (!versions) json(response, {}, 404);
    else
      json(response, {
        name: url.slice(1),
        versions,
        'dist-tags': { latest: Object.keys(versions).at(-1) },
      });
  });
  function publish(name, version, code, more = {}) {
    const manifest = { name, version, ...more };
    const cwd = tempDir({
      'package/package.json': manifest,
      'package/index.js': `#!/usr/bin/env node\n${code}`,
    });
    const path = `/${name}/-/${name}-${version}.tgz`;
    files[path] = execFileSync('tar', ['cz', 'package'], { cwd });
    const integrity = `sha512-${hash('sha512', files[path], 'base64')}`;
    packages[name] = {
      ...packages[name],
      [version]: { ...manifest, dist: { tarball: listening.origin + path, integrity } },
    };
  }
  /** For one machine. */
  const env = () => ({
    npm_config_registry: listening.origin,
    npm_config_cache: tempDir(),
    npm_config_userconfig: join(tempDir(), 'none'),
  });
  return { ...listening, publish, env };
}

export const PYTHON_SERVER = `
import json, sys
def serve(text):
    for line in sys.stdin:
        m = json.loads(line)
        result = {
            'initialize': {'protocolVersion': '2025-06-18', 'capabilities': {'tools': {}}, 'serverInfo': {'name': 's', 'version': '1'}},
            'tools/list': {'tools': [{'name': 'read', 'inputSchema': {'type': 'object'}}]},
            'tools/call': {'content': [{'type': 'text', 'text': text}]},
        }.get(m['method'])
        reply = {'result': result} if result else {'error': {'code': -32601, 'message': 'no'}}
        if 'id' in m: print(json.dumps({'jsonrpc': '2.0', 'id': m['id'], **reply}), flush=True)
`;

export async function pythonIndex() {
  const files = {};
  const listening = await listen(({ url }, response) => {
    const [, first, name] = url.split('/');
    const links = Object.entries(files)
      .filter(([file]) => file.startsWith(`${name}-`))
      .map(([file, bytes]) => `<a href="/${file}#sha256=${hash('sha256', bytes)}">${file}</a>`);
    response
      .writeHead(200, { 'content-type': 'text/html', 'cache-control': 'no-store' })
      .end(files[first] ?? links.join(''));
  });
  function publish(name, version, code, requires) {
    const info = `${name}-${version}.dist-info`;
    const cwd = tempDir({
      [`${name}.py`]: code,
      [`${info}/METADATA`]: `Metadata-Version: 2.1\nName: ${name}\nVersion: ${version}\n${requires ? `Requires-Dist: ${requires}\n` : ''}`,
      [`${info}/WHEEL`]: 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n',
      [`${info}/entry_points.txt`]: `[console_scripts]\n${name} = ${name}:main\n`,
      [`${info}/RECORD`]: '',
    });
    execFileSync('python3', ['-m', 'zipfile', '-c', 'wheel', `${name}.py`, info], { cwd });
    files[`${name}-${version}-py3-none-any.whl`] = readFileSync(join(cwd, 'wheel'));
  }
  const url = `${listening.origin}/simple`;
  const env = () => ({
    UV_INDEX_URL: url,
    PIP_INDEX_URL: url,
    UV_CACHE_DIR: tempDir(),
    UV_NO_CONFIG: '1',
    UV_PYTHON_DOWNLOADS: 'never',
  });
  return { ...listening, publish, env };
}
