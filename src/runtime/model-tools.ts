import type { Failure } from '../mcp/verify/result.js';
import type { JsonObject } from '../system/json.js';
import { compact, own } from '../system/json.js';
import type { AgentTool, AgentToolResult } from './agent-tool.js';
import type { Features } from './features.js';

// What a model is given beside the servers' own tools.

/** A server's tool, or one of ours. */
export type ModelTool = Pick<AgentTool, 'name' | 'description' | 'inputSchema' | 'run'> &
  Partial<AgentTool>;

export const RESOURCE_TOOLS = ['list_resources', 'read_resource'];

const text = (words: string): AgentToolResult['content'][number] => ({ type: 'text', text: words });

function toResult<Fields>(
  outcome: ({ ok: true } & Fields) | Failure,
  show: (fields: Fields) => AgentToolResult['content'],
): AgentToolResult {
  if (outcome.ok) return { ok: true, content: show(outcome) };
  const { code, error, hint, requestId } = outcome;
  return compact({
    ok: false,
    isError: true,
    content: [text(`${error} ${hint}`)],
    code,
    requestId,
  });
}

export function resourceTools({ resources }: Features, maxResultChars: number): ModelTool[] {
  const common = { annotations: { readOnlyHint: true }, maxResultChars };
  const string = { type: 'string' };
  const brief = (item: JsonObject): JsonObject => {
    const { server, uri, uriTemplate, name, description, mimeType } = item;
    return { server, uri, uriTemplate, name, description, mimeType };
  };
  return [
    {
      ...common,
      name: 'list_resources',
      description: "List the servers' documents and data, and the templates for their URIs.",
      inputSchema: { type: 'object', properties: { server: string } },
      async run(input) {
        const listed = await resources.list((own(input, 'server') as string) || undefined);
        return toResult(listed, ({ resources, templates, failures }) => [
          text(
            JSON.stringify({
              resources: resources.map(brief),
              templates: templates.map(brief),
              failures,
            }),
          ),
        ]);
      },
    },
    {
      ...common,
      name: 'read_resource',
      description: 'Read a resource that list_resources or a tool has named.',
      inputSchema: {
        type: 'object',
        properties: { server: string, uri: string },
        required: ['server', 'uri'],
      },
      async run(input, options) {
        const [server, uri] = [String(own(input, 'server')), String(own(input, 'uri'))];
        return toResult(await resources.read(server, uri, options), ({ contents }) =>
          contents.map((resource) =>
            'text' in resource ? text(resource.text) : { type: 'resource', resource },
          ),
        );
      },
    },
  ];
}
