import { PatchbayError } from './errors.js';

const MIB = 1024 * 1024;

/** docs/config.md says what each of them bounds. */
export interface Limits {
  configBytes: number;
  configDepth: number;
  copiedValues: number;
  servers: number;
  patchBytes: number;
  patchOperations: number;
  replyBytes: number;
  tools: number;
  pages: number;
  verifyMs: number;
  verifyStdioMs: number;
  schemaDepth: number;
  subschemas: number;
  descriptionChars: number;
  errorChars: number;
}

export const DEFAULT_LIMITS: Limits = {
  configBytes: 8 * MIB,
  configDepth: 64,
  copiedValues: 200_000,
  servers: 1000,
  patchBytes: MIB,
  patchOperations: 1000,
  replyBytes: 16 * MIB,
  tools: 5000,
  pages: 1000,
  verifyMs: 10_000,
  verifyStdioMs: 60_000,
  schemaDepth: 64,
  subschemas: 10_000,
  descriptionChars: 300,
  errorChars: 500,
};

export function overLimit(what: string, name: keyof Limits, limits: Limits): PatchbayError {
  const value = limits[name];
  const shown =
    name.endsWith('Bytes') && value % MIB === 0
      ? `${value / MIB} MiB`
      : value.toLocaleString('en-US');
  return new PatchbayError('too_large', `${what} is over the limit of ${shown} (limits.${name}).`, {
    hint: `The operator can raise limits.${name}.`,
  });
}
