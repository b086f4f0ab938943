import * as z from 'zod';
import { failureOf } from '../mcp/verify/result.js';
import { askPerson } from '../requests/requests.js';
import { compact } from '../system/json.js';
import { cleanText } from '../system/text.js';
import { defineBuilderTool, publishedAs } from './define.js';
import { skipped, toPending } from './results.js';

const text = z.string().min(1).max(2000);
const option = z.union([
  text.transform((value) => ({ label: value, value, description: undefined })),
  z.object({ label: text, value: text.nullish(), description: z.string().nullish() }),
]);

export const askQuestion = defineBuilderTool({
  name: 'ask_question',
  description: 'Ask the person to choose, or to answer in their own words. Never for secrets.',
  annotations: { readOnlyHint: true },
  input: {
    question: text,
    options: publishedAs(
      z.array(option).max(200),
      z
        .array(
          z.object({ label: z.string(), value: z.string(), description: z.string().optional() }),
        )
        .describe('Empty for free text'),
    ),
    allowMultiple: z.boolean().optional(),
  },
  async run({ question, options, allowMultiple }, context) {
    const choices = options.map(({ label, value, description }) =>
      compact({
        label: cleanText(label, 200),
        value: value ?? label,
        description: description ? cleanText(description, 300) : undefined,
      }),
    );
    // As in n8n, one option leaves nothing to ask.
    if (choices.length === 1) return { values: choices.map(({ value }) => value) };
    const asked = compact({
      kind: 'question' as const,
      message: cleanText(question, 2000),
      options: choices,
      allowMultiple,
    });
    const outcome = await askPerson(context, asked, asked);
    if ('pending' in outcome) return toPending(context, outcome.pending);
    return 'values' in outcome
      ? { values: outcome.values }
      : skipped('Go on without the answer if that is safe, and otherwise stop and say why.');
  },
  fail: failureOf,
});
