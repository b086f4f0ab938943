import { structuredPatch } from 'diff';
import { secretsIn } from '../system/mask.js';
import { redact } from '../system/redact.js';
import { isConfigFile } from './file.js';
import type { AgentConfig } from './schema.js';
import type { ConfigStore } from './store.js';

/** The hunks of a unified diff, with the secrets masked. Empty when the texts are the same. */
export function textDiff(before: string, after: string, secrets: readonly string[] = []): string {
  const lines = (text: string): string => text.replace(/\r\n?/g, '\n');
  const patch = structuredPatch('', '', lines(before), lines(after), '', '', {
    context: 3,
    maxEditLength: 5000,
  });
  if (!patch) return '@@ too many changed lines to show @@';
  const hunks = patch.hunks.flatMap((hunk) => [
    `@@ -${hunk.oldStart},${hunk.oldLines} +${hunk.newStart},${hunk.newLines} @@`,
    ...hunk.lines.filter((line) => !line.startsWith('\\')),
  ]);
  return redact(hunks.join('\n'), secrets);
}

export function jsonDiff(before: unknown, after: unknown): string {
  const text = (value: unknown): string =>
    value === undefined ? '' : `${JSON.stringify(value, null, 2)}\n`;
  return textDiff(text(before), text(after), [...secretsIn(before), ...secretsIn(after)]);
}

/** What writing `next` would change: in a file its very lines, elsewhere those of its JSON. */
export async function previewDiff(config: ConfigStore, next: AgentConfig): Promise<string> {
  const current = (await config.read()) ?? undefined;
  if (!isConfigFile(config)) return jsonDiff(current, next);
  const { before, after } = await config.preview(next);
  return textDiff(before, after, [...secretsIn(current), ...secretsIn(next)]);
}
