// What a write allows comes after its config. A kill in between leaves a credential unbound or a
// tool without a pin, and neither runs. The other order would allow what was never written.

import type { Context } from '../context/context.js';
import { bindCredential } from '../credentials/manage.js';
import { editPins } from '../policy/pins/lock-store.js';
import type { Findings } from '../policy/rule.js';
import { bindAsConsented } from '../requests/consent.js';
import type { Warning } from '../system/errors.js';
import { explain } from '../system/errors.js';
import { wordingFor } from '../system/next-step.js';
import { toShownError } from '../system/report.js';

/** Binds the credentials and saves the pins. The write stands, so a failure is a warning. */
export async function saveAllowed(
  context: Context,
  { consents, bindings, pins }: Required<Findings>,
): Promise<Warning[]> {
  const warnings: Warning[] = [];
  const why = (error: unknown, during: string) =>
    explain(toShownError(context, error, during), wordingFor(context));
  try {
    await bindAsConsented(context, consents);
    for (const { credential, binding } of bindings) {
      await bindCredential(context, credential, binding);
    }
  } catch (error) {
    const message = `The config was written, but its credential is not bound to the server. ${why(error, 'binding a credential')}`;
    warnings.push({ code: 'credential_not_allowed', message });
  }
  try {
    for (const { edit } of pins)
      if (edit.servers.size > 0 || edit.locked !== undefined) await editPins(context, edit);
  } catch (error) {
    const message = `The config was written, but not its pins. ${why(error, 'saving pins')}`;
    warnings.push({ code: 'pins_not_saved', message });
  }
  return warnings;
}
