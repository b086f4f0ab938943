import type { App } from '../context/context.js';
import { bindingOf, showBinding } from '../credentials/binding.js';
import { type Consent, hasConsent } from '../requests/consent.js';
import { quote } from '../system/text.js';
import type { Converted } from './import-entry.js';

/**
 * A client's file may be anyone's, and chooses both a variable and the URL that gets its value.
 * Gives the consent that this still needs. It lasts until the folder, the URL or the names change.
 */
export async function variableConsent(
  context: App,
  { entry, sends }: Converted,
): Promise<Consent | undefined> {
  if (sends.length === 0) return undefined;
  const binding = bindingOf(entry);
  const what = `the value of ${sends.join(', ')} to ${showBinding(binding)}`;
  const consent: Consent = {
    action: 'bind',
    subject: [context.projectRoot, binding, sends.toSorted()],
    summary: `send ${what}`,
    message: `Send ${what}, for the server ${quote(entry.name)}?`,
    lasting: true,
  };
  return (await hasConsent(context, consent)) ? undefined : consent;
}
