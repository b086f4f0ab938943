import type { Project } from '../clients/project/project.js';
import type { ConfigStore } from '../config/store.js';
import type { Context } from '../context/context.js';
import type { Core, CoreOptions } from '../core.js';

/** The flags that every command takes, and `--yes`, which many do. */
export interface CommonFlags {
  config: string;
  agent?: string;
  scope?: string;
  user?: string;
  database?: string;
  bundles?: string[];
  bundleEnv?: string[];
  catalog?: string[];
  allowHost?: string[];
  policy?: string[];
  caFile?: string;
  clientCert?: string;
  clientKey?: string;
  liveRegistry?: string | boolean;
  healthChecks?: boolean;
  audit?: boolean;
  compact?: boolean;
  json?: boolean;
  yes?: boolean;
}

/** What holds for the agents in one folder: their project, the flags and the settings. */
export interface Workplace {
  project?: Project;
  options: CoreOptions;
  core: Core;
}

/** What a command works with. */
export interface Cli<Flags = unknown> extends Workplace {
  flags: CommonFlags & Flags;
  /** Whether `--config` or `--agent` was given. */
  namesAgent: boolean;
  /** The agent that the flags name, with the operator's trust. */
  context: Context;
  /** The same with a model's trust, and nobody to ask. */
  model(): Context;
  /** The operator's context for any agent, under that agent's own project. */
  contextOf(config: ConfigStore): Promise<Context>;
  /** What holds for a file, given by its real path. */
  workplaceOf(file: string): Promise<Workplace>;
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
