// Each framework's own test model, playing a script. No live model is called.
import { AIMessage } from '@langchain/core/messages';
import { fakeModel } from '@langchain/core/testing';
import { MockLanguageModelV3 } from 'ai/test';

/** @typedef {import('./script.mjs').Script} Script */

const MOST_TURNS = 30;

/**
 * Hands the script the last tool result, and gives its next call or its last words.
 * @param {Script} script
 * @param {unknown} resultText
 */
export function nextTurn(script, resultText) {
  let result = resultText;
  try {
    result = JSON.parse(String(resultText));
  } catch {
    // A server's answer may be plain text.
  }
  const { done, value } = script.next(result);
  return done
    ? { text: value }
    : { call: { id: crypto.randomUUID(), name: value[0], args: value[1] } };
}

/** @param {Script} script */
export function aiSdkModel(script) {
  return new MockLanguageModelV3({
    async doGenerate({ prompt }) {
      const part = prompt.findLast((message) => message.role === 'tool')?.content.at(-1);
      const { text, call } = nextTurn(
        script,
        part && 'output' in part && 'value' in part.output && part.output.value,
      );
      return {
        content: [
          call
            ? {
                type: 'tool-call',
                toolCallId: call.id,
                toolName: call.name,
                input: JSON.stringify(call.args),
              }
            : { type: 'text', text },
        ],
        finishReason: { unified: call ? 'tool-calls' : 'stop', raw: undefined },
        usage: {
          inputTokens: { total: 0, noCache: 0, cacheRead: 0, cacheWrite: 0 },
          outputTokens: { total: 0, text: 0, reasoning: 0 },
        },
        warnings: [],
      };
    },
  });
}

/** @param {Script} script */
export function langChainModel(script) {
  const model = fakeModel();
  for (let turn = 0; turn < MOST_TURNS; turn++) {
    model.respond((messages) => {
      const { text = '', call } = nextTurn(
        script,
        messages.findLast(({ type }) => type === 'tool')?.content,
      );
      return new AIMessage({ content: text, tool_calls: call ? [call] : [] });
    });
  }
  return model;
}
