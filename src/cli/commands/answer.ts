import { isOAuthType } from '../../config/schema.js';
import type { Answer, PersonRequest } from '../../requests/questions.js';
import { answerRequest, getRequest, pendingRequests } from '../../requests/requests.js';
import { PatchbayError } from '../../system/errors.js';
import { quote } from '../../system/text.js';
import { safe, table } from '../output.js';
import { type Cli, usageError } from '../session.js';

interface Flags {
  approve?: boolean;
  decline?: boolean;
  value?: string[];
  credential?: string;
  url?: string;
}

function howToAnswer(request: PersonRequest): Error {
  const options =
    request.kind === 'question' ? request.options.map(({ value }) => quote(value)).join(', ') : '';
  const way =
    request.kind === 'credential'
      ? 'the secret on stdin, --credential ID'
      : request.kind === 'consent'
        ? '--approve'
        : `--value${options && ` (${options})`}`;
  return usageError(`${safe(request.message)}\nAnswer with ${way} or --decline.`);
}

async function answerFor(cli: Cli<Flags>, request: PersonRequest): Promise<Answer | 'later'> {
  const { approve, decline, value, credential, url } = cli.flags;
  if (decline) return { skipped: true };
  if (approve && request.kind === 'consent') return { approved: true };
  if (value && request.kind === 'question') return { values: value };
  if (credential && request.kind === 'credential') return { credentialId: credential, url };
  if (approve || value || credential) throw howToAnswer(request);
  if (cli.interactive) return (await import('../ask.js')).askOnTerminal(cli, request);
  if (request.kind !== 'credential') throw howToAnswer(request);
  if (!isOAuthType(request.credentialType)) return { secret: await cli.readStdin(), url };
  await (await import('../login.js')).logIn(cli, { url, requestId: request.id });
  return 'later';
}

export async function answer(cli: Cli<Flags>, id: string | undefined): Promise<void> {
  if (!id) {
    const requests = await pendingRequests(cli.context);
    const rows = requests.map((request) => [request.id, request.kind, request.message]);
    return cli.print({ requests }, () =>
      rows.length > 0 ? table(['REQUEST', 'KIND', 'ASKS'], rows) : ['No request is waiting.'],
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
  cli.print({ ok: true, requestId: id, status, credentialId }, () => [
    `The request is ${status}. The model can make its call again.`,
  ]);
}
