import type { ElicitRequest, ElicitResult } from '@modelcontextprotocol/client';
import type { AskContext } from '../context.js';
import { compileValidator } from '../schemas/validate.js';
import { propertiesOf } from '../schemas/walk.js';
import { randomId } from '../store/records.js';
import { ignore } from '../system/async.js';
import { parseHttpUrl } from '../system/fetch.js';
import { compact, isObject, mapValues, own } from '../system/json.js';
import { cleanText } from '../system/text.js';

const LONGEST_MESSAGE = 2000;
const DECLINE = { action: 'decline' } as const;

/**
 * Puts a server's question to the person. A tool call is waiting for the answer, so the question is
 * not stored, and one that is not answered now is declined.
 */
export async function elicit(
  context: AskContext,
  server: string,
  params: ElicitRequest['params'],
  secrets: string[],
): Promise<ElicitResult> {
  const schema = 'requestedSchema' in params ? params.requestedSchema : undefined;
  const pageUrl = 'url' in params ? parseHttpUrl(params.url)?.href : undefined;
  if (!context.ask || !(schema ?? pageUrl)) return DECLINE;
  const answer = await context.ask(
    compact({
      kind: 'elicitation',
      message: cleanText(params.message, LONGEST_MESSAGE, secrets),
      server,
      schema,
      pageUrl,
      id: randomId('req_'),
      agent: context.agent,
      status: 'pending',
      createdAt: new Date().toISOString(),
      expiresAt: new Date(Date.now() + context.requestTtlMs).toISOString(),
    }),
  );
  if (!schema) return own(answer, 'approved') === true ? { action: 'accept' } : DECLINE;
  const given = own(answer, 'content');
  if (!isObject(given)) return DECLINE;
  // Only what the server asked for goes to it.
  const content = compact(
    mapValues(propertiesOf(schema), (property, key) => own(given, key) ?? own(property, 'default')),
  );
  // What cannot be checked here is left to the server.
  const validate = await compileValidator(schema, context.limits).catch(ignore);
  const fault = await validate?.(content);
  return fault ? DECLINE : { action: 'accept', content: content as ElicitResult['content'] };
}
