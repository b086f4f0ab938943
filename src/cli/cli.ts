import type { Context } from '../context.js';
import type { Core } from '../core.js';
import type { PatchbayOptions } from '../options.js';

/** The flags that every command takes, and `--yes`, which many do. */
export interface CommonFlags {
  config: string;
  agent?: string;
  scope?: string;
  database?: string;
  bundles?: string[];
  bundleEnv?: string[];
  catalog?: string[];
  allowHost?: string[];
  caFile?: string;
  liveRegistry?: string | boolean;
  healthChecks?: boolean;
  json?: boolean;
  yes?: boolean;
}

/** What a command works with. */
export interface Cli<Flags = unknown> {
  flags: CommonFlags & Flags;
  options: PatchbayOptions;
  core: Core;
  /** The agent that the flags name, with the operator's trust. */
  context: Context;
  /** The same with a model's trust, and nobody to ask. */
  model(): Context;
  /** Whether a person is there to answer prompts. */
  interactive: boolean;
  /** Prints the command's result: the value with `--json`, and otherwise the lines. */
  print(value: unknown, lines: () => readonly string[]): void;
  /** Tells the person something on the way, on stderr. */
  note(text: string): void;
  readStdin(): Promise<string>;
  /** Makes the command exit with 1 once it has printed its result. */
  fail(): void;
  close(): Promise<void>;
}
