import { Runner, setTracingDisabled, Usage } from '@openai/agents';
import { nextTurn } from '../../examples/support/scripted-models.mjs';

setTracingDisabled(true);

/** A script that makes one call, and ends with what it got. */
export function* once(name, input) {
  return JSON.stringify(yield [name, input]);
}

/** A runner of the OpenAI Agents SDK whose model plays a script, and keeps each result it got. */
export function scriptedRunner(script, seen = []) {
  const model = {
    async getResponse({ input }) {
      const last = [input].flat().findLast(({ type }) => type === 'function_call_result');
      if (last) seen.push(last.output);
      const { text, call } = nextTurn(script, last?.output.text);
      const item = call
        ? {
            type: 'function_call',
            callId: call.id,
            name: call.name,
            arguments: JSON.stringify(call.args),
          }
        : { type: 'message', role: 'assistant', content: [{ type: 'output_text', text }] };
      return { usage: new Usage(), output: [{ ...item, status: 'completed' }] };
    },
  };
  return new Runner({ modelProvider: { getModel: () => model }, tracingDisabled: true });
}
