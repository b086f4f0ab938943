import type { Context } from '../context/context.js';
import { PatchbayError } from '../system/errors.js';
import { own } from '../system/json.js';
import { quote } from '../system/text.js';
import { askCredential } from './ask-credential.js';
import { askQuestion } from './ask-question.js';
import type { BuilderTool } from './define.js';
import { patchConfig } from './patch-config.js';
import { readConfig } from './read-config.js';
import type { BuilderTools } from './results.js';
import { searchMcpServers } from './search-mcp-servers.js';
import { verifyMcpServer } from './verify-mcp-server.js';

/** The six tools for one agent, by name. */
export function createTools(context: Context, closed?: AbortSignal): BuilderTools {
  return {
    search_mcp_servers: searchMcpServers(context, closed),
    ask_credential: askCredential(context, closed),
    ask_question: askQuestion(context, closed),
    verify_mcp_server: verifyMcpServer(context, closed),
    read_config: readConfig(context, closed),
    patch_config: patchConfig(context, closed),
  };
}

export function toolNamed(
  tools: Record<keyof BuilderTools, BuilderTool<unknown>>,
  name: string,
): BuilderTool {
  const tool = own(tools, name) as BuilderTool | undefined;
  if (tool) return tool;
  throw new PatchbayError('unknown_tool', `There is no tool ${quote(name)}.`, {
    hint: `The tools are ${Object.keys(tools).join(', ')}.`,
  });
}
