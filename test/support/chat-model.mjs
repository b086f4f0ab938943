// Loaded before a host that names its model. It keeps no state, so it plays on after a restart.
import { customProvider } from 'ai';
import { MockLanguageModelV3 } from 'ai/test';
import { aiSdkModel } from '../../examples/support/scripted-models.mjs';

/** Writes what the person last asked to have noted, and then repeats the result. */
function* play({ prompt, tools }) {
  const last = prompt.at(-1);
  if (last.role === 'tool') return JSON.stringify(last.content.at(-1).output.value);
  if (!tools?.length) return 'I have no tools.';
  const said = prompt.filter(({ role }) => role === 'user').map(({ content }) => content[0].text);
  yield ['crm_write', { text: said.findLast((text) => text.startsWith('Note')) }];
}

const scripted = new MockLanguageModelV3({
  doGenerate: (call) => aiSdkModel(play(call)).doGenerate(call),
});
globalThis.AI_SDK_DEFAULT_PROVIDER = customProvider({ languageModels: { scripted } });
