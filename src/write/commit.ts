import { isConfigFile } from '../config/file.js';
import type { AgentConfig } from '../config/schema.js';
import { configHash } from '../config/servers.js';
import type { ConfigStore } from '../config/store.js';
import { isStoredConfig } from '../config/stored.js';
import type { Context } from '../context/context.js';
import { noteHolder } from '../credentials/holders.js';
import { bindCredential } from '../credentials/manage.js';
import { recordPins } from '../policy/code-consent.js';
import type { Findings } from '../policy/rule.js';
import { bindAsConsented } from '../requests/consent.js';
import type { RecordWrite } from '../store/store.js';
import type { Warning } from '../system/errors.js';
import { explain } from '../system/errors.js';
import { wordingFor } from '../system/next-step.js';
import { reportTo, toShownError } from '../system/report.js';
import type { RevisionWrites } from './history.js';

/** Records that belong to a write. */
export interface Companions {
  /** Must be stored no later than the config. */
  first: RecordWrite[];
  /** Must be stored no earlier than the config. */
  last: RecordWrite[];
}

interface Swap {
  beforeHash: string;
  after: AgentConfig;
  afterHash: string;
}

/** A swap can commit and then throw, as when its reply is lost. */
async function tookEffect(config: ConfigStore, { beforeHash, afterHash }: Swap): Promise<boolean> {
  try {
    return afterHash !== beforeHash && configHash((await config.read()) ?? {}) === afterHash;
  } catch {
    return false;
  }
}

/**
 * Swaps the config and records its revision, so that a kill at any point leaves no write without
 * one. False when another writer got in between.
 */
export async function commit(
  context: Context,
  plan: Swap,
  revision: RevisionWrites,
  { first, last }: Companions,
): Promise<boolean> {
  const { config, store } = context;
  const { beforeHash, after } = plan;
  if (isStoredConfig(config, store)) {
    return config.swapWith(beforeHash, after, [...first, ...revision.record(), ...last]);
  }
  await store.commit([...first, ...revision.announce()]);
  // The history can tell whether the write has happened even if this fails.
  const settle = (writes: RecordWrite[]) =>
    store.commit(writes).catch(reportTo(context, 'recording a write'));
  let swapped = true;
  try {
    swapped = await config.compareAndSwap(beforeHash, after);
  } catch (error) {
    if (!(await tookEffect(config, plan))) {
      // A host's swap that timed out may yet land, so its revision stays announced.
      if (isConfigFile(config)) await settle(revision.retract());
      throw error;
    }
    reportTo(context, 'swapping a config')(error);
  }
  await settle(swapped ? [...revision.record(), ...last] : revision.retract());
  return swapped;
}

// What a write allows comes after its config. A kill in between leaves a credential unbound or a
// tool without a pin, and neither runs. The other order would allow what was never written.

/** Binds the credentials and saves the pins. The write stands, so a failure is a warning. */
export async function saveAllowed(
  context: Context,
  { consents, bindings, uses, pins }: Required<Findings>,
): Promise<Warning[]> {
  const warnings: Warning[] = [];
  const why = (error: unknown, during: string) =>
    explain(toShownError(context, error, during), wordingFor(context));
  try {
    await bindAsConsented(context, consents);
    for (const id of uses) await noteHolder(context, id, context.agent);
    for (const { credential, binding } of bindings) {
      await bindCredential(context, credential, binding);
    }
  } catch (error) {
    const message = `The config was written, but its credential is not bound to the server. ${why(error, 'binding a credential')}`;
    warnings.push({ code: 'credential_not_allowed', message });
  }
  try {
    for (const { edit } of pins) {
      if (edit.servers.size > 0 || edit.locked !== undefined) await recordPins(context, edit);
    }
  } catch (error) {
    const message = `The config was written, but not its pins. ${why(error, 'saving pins')}`;
    warnings.push({ code: 'pins_not_saved', message });
  }
  return warnings;
}
