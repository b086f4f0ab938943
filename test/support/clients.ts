// Real MCP clients of both generations.
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { Client as OldClient } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport as OldStdio } from '@modelcontextprotocol/sdk/client/stdio.js';
import { StreamableHTTPClientTransport as OldHttp } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { closing } from './cleanup.js';
import { BIN, project } from './processes.js';

export function newClient(sdk, capabilities, name = 'test') {
  const info = { name, version: '1' };
  return closing(
    sdk === 1
      ? new OldClient(info, { capabilities })
      : new Client(info, { capabilities, versionNegotiation: { mode: 'auto' } }),
  );
}

/** Connects a client to a script that runs in the project's folder. */
export async function overCommand(client, cli, args) {
  const Transport = client instanceof OldClient ? OldStdio : StdioClientTransport;
  const env = { ...process.env, ...cli.env };
  await client.connect(
    new Transport({ command: process.execPath, args, cwd: cli.dir, env, stderr: 'ignore' }),
  );
  return client;
}

/** Connects a client to a command of the built CLI. */
export const overStdio = (client, cli, args) => overCommand(client, cli, [BIN, ...args]);

export async function overHttp(client, url, authorization) {
  const Transport = client instanceof OldClient ? OldHttp : StreamableHTTPClientTransport;
  await client.connect(
    new Transport(new URL(url), { requestInit: { headers: { authorization } } }),
  );
  return client;
}

/** Hosts these files with `patchbay host`, and connects to it. */
export async function hosting(files, { sdk = 2, env, path = '.' } = {}) {
  const cli = project(files, env);
  const client = await overStdio(newClient(sdk), cli, ['host', path]);
  const call = (name, args = {}, ...rest) => client.callTool({ name, arguments: args }, ...rest);
  return {
    cli,
    client,
    call,
    value: async (name, args) => {
      const { isError, content } = await call(name, args);
      return isError ? { error: content[0].text } : JSON.parse(content[0].text);
    },
    tools: async () => (await client.listTools()).tools,
  };
}
