import type { Problem } from '../tool.js';

export interface LintFinding extends Problem {
  /** Such as `Y6`, or `load` and `authoring`. */
  rule: string;
  severity: 'error' | 'warning';
}

/** Reports a broken rule in the file that is being checked. */
export type Report = (rule: string, message: string, line?: number) => void;
