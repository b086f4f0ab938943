import { isOAuthType } from '../../config/credential-kinds.js';
import type { Answer, PersonRequest } from '../../context/questions.js';
import {
  answerRequest,
  getRequest,
  pendingRequests,
  withMaskedCandidates,
} from '../../requests/requests.js';
import { propertiesOf } from '../../schemas/walk.js';
import { PatchbayError } from '../../system/errors.js';
import type { JsonObject } from '../../system/json.js';
import { parseJsonOr } from '../../system/json.js';
import { quote } from '../../system/text.js';
import { askOnTerminal } from '../ask.js';
import type { Cli } from '../cli.js';
import { usageError } from '../cli.js';
import { safe, table } from '../output.js';

interface Flags {
  approve?: boolean;
  decline?: boolean;
  value?: string[];
  content?: string;
  credential?: string;
  url?: string;
}

function takesYes(request: PersonRequest): boolean {
  if (request.kind === 'elicitation') return !request.schema;
  return request.kind === 'consent' || request.kind === 'approval';
}

function wayToAnswer(request: PersonRequest): string {
  if (request.kind === 'credential') return 'the secret on stdin, --credential ID';
  if (request.kind === 'elicitation' && request.schema) {
    const fields = Object.keys(propertiesOf(request.schema)).map(quote).join(', ');
    return `--content JSON (an object with ${fields})`;
  }
  if (request.kind !== 'question') return '--approve';
  const options = request.options.map(({ value }) => quote(value)).join(', ');
  return `--value${options && ` (${options})`}`;
}

function howToAnswer(request: PersonRequest): Error {
  return usageError(
    `${safe(showAsked(request))}\nAnswer with ${wayToAnswer(request)} or --decline.`,
  );
}

function showAsked(request: PersonRequest): string {
  const page = request.kind === 'elicitation' && request.pageUrl;
  return page ? `${request.message} ${page}` : request.message;
}

async function answerFor(cli: Cli<Flags>, request: PersonRequest): Promise<Answer | 'later'> {
  const { approve, decline, value, content, credential, url } = cli.flags;
  if (decline) return { skipped: true };
  if (approve && takesYes(request)) return { approved: true };
  if (content && request.kind === 'elicitation')
    return { content: parseJsonOr(content) as JsonObject };
  if (value && request.kind === 'question') return { values: value };
  if (credential && request.kind === 'credential') return { credentialId: credential, url };
  if (approve || value || content || credential) throw howToAnswer(request);
  if (cli.interactive) return askOnTerminal(cli, request);
  if (request.kind !== 'credential') throw howToAnswer(request);
  if (!isOAuthType(request.credentialType)) return { secret: await cli.readStdin(), url };
  await (await import('../login.js')).logIn(cli, { url, requestId: request.id });
  return 'later';
}

export async function answer(cli: Cli<Flags>, id: string | undefined): Promise<void> {
  if (!id) {
    const requests = await pendingRequests(cli.context);
    const rows = requests.map((request) => [request.id, request.kind, showAsked(request)]);
    return cli.print({ requests: requests.map(withMaskedCandidates) }, () =>
      table(['REQUEST', 'KIND', 'ASKS'], rows, 'No request is waiting.'),
    );
  }
  const request = await getRequest(cli.context, id);
  if (request.status !== 'pending') {
    throw new PatchbayError('already_answered', `The request ${id} has been answered.`);
  }
  const given = await answerFor(cli, request);
  const { status, credentialId } = await (given === 'later'
    ? getRequest(cli.context, id)
    : answerRequest(cli.context, id, given));
  const isNew = given !== 'later' && 'secret' in given;
  cli.print({ ok: true, requestId: id, status, credentialId }, () => [
    `The request is ${status}. The model can make its call again.`,
    ...(isNew
      ? [`To change the secret, run \`patchbay credentials replace ${credentialId}\`.`]
      : []),
  ]);
}
