import { dynamicTool, jsonSchema, type Tool } from 'ai';
import { mapValues } from '../system/json.js';
import { pendingRequestId, resultText, type Toolset } from './toolset.js';

export type { AnyTool, Toolset } from './toolset.js';

export { pendingRequestId };

/**
 * The tools of a builder or of a connected agent, for the AI SDK's `generateText` and `streamText`.
 *
 * @example
 * const tools = aiSdkTools(builder);
 * await generateText({ model, tools, stopWhen: stepCountIs(20), prompt: 'Connect our CRM.' });
 */
export function aiSdkTools({ tools }: Toolset): Record<string, Tool> {
  return mapValues(tools, (tool) =>
    dynamicTool({
      description: tool.description,
      inputSchema: jsonSchema(tool.inputSchema),
      execute: (input, { abortSignal }) => tool.run(input, { signal: abortSignal }),
      toModelOutput: ({ output }) => ({ type: 'text', value: resultText(output) }),
    }),
  );
}

/**
 * For `stopWhen`: ends the loop when a tool waits for the person.
 *
 * @example
 * await generateText({ model, tools, prompt, stopWhen: [stepCountIs(20), waitsForPerson] });
 */
export function waitsForPerson({
  steps,
}: {
  steps: readonly { toolResults: readonly { output: unknown }[] }[];
}): boolean {
  return steps.at(-1)?.toolResults.some(({ output }) => pendingRequestId(output)) ?? false;
}
