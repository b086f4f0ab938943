import { join } from 'node:path';
import {
  type CallToolResult,
  CLIENT_CAPABILITIES_META_KEY,
  type InputRequest,
  inputRequired,
  inputResponse,
  type Tool as ListedTool,
  ProtocolError,
  Server,
} from '@modelcontextprotocol/server';
import type { Builder } from '../builder.js';
import type { CodeBundle } from '../bundles/library.js';
import { operatorRuntime } from '../bundles/library.js';
import { createToolServer } from '../bundles/server.js';
import type { Tool } from '../bundles/tool.js';
import type { PersonRequest } from '../context/questions.js';
import type { Modes } from '../requests/elicitation.js';
import { answerFrom, formFor, modesOf, waitForPage } from '../requests/elicitation.js';
import { ignore } from '../system/async.js';
import { explain } from '../system/errors.js';
import { own } from '../system/json.js';
import { FOR_MODEL } from '../system/next-step.js';
import { defaultHome } from '../system/paths.js';
import { PRODUCT } from '../system/version.js';
import type { BuilderTool } from '../tools/define.js';
import { toolNamed } from '../tools/tools.js';
import { isFailure, pendingRequestId } from './toolset.js';

/** What the SDK's `serveStdio` and `createMcpHandler` take. */
export type ServerFactory = (context: { era: 'legacy' | 'modern' }) => Server;

/** A builder of `createBuilder` or of `createPatchbay`. */
export interface ServedBuilder extends Pick<Builder, 'skill' | 'request' | 'answer'> {
  readonly tools: Record<keyof Builder['tools'], BuilderTool<unknown>>;
}

export interface BuilderServerOptions {
  /**
   * The page on which the person enters a secret. It goes to the client for URL elicitation, and
   * never to the model.
   */
  secretPage?(request: PersonRequest): string | Promise<string>;
}

const INVALID_PARAMS = -32602;

/** How to put a request to the person, or `undefined` when the client has no mode for it. */
async function elicitationFor(
  request: PersonRequest,
  modes: Modes,
  secretPage: BuilderServerOptions['secretPage'],
): Promise<InputRequest | undefined> {
  if (request.kind !== 'credential') {
    const form = modes.form && formFor(request);
    return form ? inputRequired.elicit(form as never) : undefined;
  }
  if (!modes.url || !secretPage) return undefined;
  return inputRequired.elicitUrl({ message: request.message, url: await secretPage(request) });
}

/** Answers a pending request with the client's response to its elicitation. */
async function takeResponse(
  builder: ServedBuilder,
  id: string,
  responses: Record<string, unknown>,
  signal: AbortSignal,
): Promise<void> {
  const response = inputResponse(responses, id);
  const request = await builder.request(id).catch(ignore);
  if (response.kind !== 'elicit' || response.action === 'cancel') return;
  if (request?.status !== 'pending') return;

  if (response.action === 'decline') {
    await builder.answer(id, { skipped: true });
  } else if (request.kind === 'credential') {
    // Accepting a URL only means that the person is on their way to the page.
    await waitForPage(builder, id, signal);
  } else {
    await builder.answer(id, answerFrom(request, response.content));
  }
}

/**
 * Serves a builder's six tools, and its skill as instructions and as a prompt. The person is asked
 * by elicitation.
 *
 * @example
 * import { serveStdio } from '@modelcontextprotocol/server/stdio';
 * serveStdio(builderServer(builder));
 */
export function builderServer(
  builder: ServedBuilder,
  { secretPage }: BuilderServerOptions = {},
): ServerFactory {
  const { skill, tools } = builder;

  return () => {
    const server = new Server(PRODUCT, {
      capabilities: { tools: {}, prompts: {} },
      instructions: skill.instructions,
    });
    server.setRequestHandler('prompts/list', () => ({
      prompts: [{ name: skill.id, title: skill.name, description: skill.description }],
    }));
    server.setRequestHandler('prompts/get', ({ params }) => {
      if (params.name !== skill.id) {
        throw new ProtocolError(INVALID_PARAMS, `The only prompt is ${skill.id}.`);
      }
      return {
        description: skill.description,
        messages: [{ role: 'user', content: { type: 'text', text: skill.instructions } }],
      };
    });
    server.setRequestHandler('tools/list', () => ({
      tools: Object.values(tools).map(
        ({ name, description, inputSchema, annotations }) =>
          ({ name, description, inputSchema, annotations }) as ListedTool,
      ),
    }));
    server.setRequestHandler('tools/call', async ({ params }, { mcpReq }) => {
      const { inputResponses = {}, signal, envelope } = mcpReq;
      try {
        const tool = toolNamed(tools, params.name);
        for (const id of Object.keys(inputResponses)) {
          await takeResponse(builder, id, inputResponses, signal);
        }
        const result = await tool.run(params.arguments, { signal });
        const id = pendingRequestId(result);
        if (id && !Object.hasOwn(inputResponses, id)) {
          const modes = modesOf(
            own(envelope, CLIENT_CAPABILITIES_META_KEY) ?? server.getClientCapabilities(),
          );
          const elicitation = await elicitationFor(await builder.request(id), modes, secretPage);
          if (elicitation) return inputRequired({ inputRequests: { [id]: elicitation } });
        }
        return {
          content: [{ type: 'text', text: JSON.stringify(result) }],
          structuredContent: result,
          isError: isFailure(result),
        } as CallToolResult;
      } catch (error) {
        return { content: [{ type: 'text', text: explain(error, FOR_MODEL) }], isError: true };
      }
    });
    return server;
  };
}

/**
 * Serves tools made with `defineTool`, or those of a connected agent.
 *
 * @example
 * import { serveStdio } from '@modelcontextprotocol/server/stdio';
 * serveStdio(toolServer({ name: 'orders', tools: [findOrder] }));
 */
export function toolServer({ name, tools }: CodeBundle): ServerFactory {
  const runtime = operatorRuntime({ cacheDir: join(defaultHome(), 'cache') });
  return ({ era }) => createToolServer({ name, tools: tools as Tool[], runtime }, era);
}
