import { toServerName } from '../../registry/listing.js';
import type { SearchResult } from '../../registry/result.js';
import { searchServers } from '../../registry/search.js';
import { invalidInput, PatchbayError } from '../../system/errors.js';
import { parseHttpUrl } from '../../system/fetch.js';
import { cleanText, quote, squeezed } from '../../system/text.js';
import type { Cli } from '../cli.js';
import { usageError } from '../cli.js';
import * as prompts from '../prompts.js';

export type Candidate = Partial<SearchResult> & { name: string };

/** `crm` for https://mcp.crm.example/mcp. */
function nameFor({ hostname, pathname }: URL): string {
  const telling = (part: string): boolean =>
    /^[a-z]/i.test(part) && !/^(www|mcp|sse|api|v\d+|localhost|co|com)$/i.test(part);
  const labels = hostname.split('.');
  return toServerName(
    labels.slice(0, -1).findLast(telling) ?? pathname.split('/').findLast(telling) ?? 'local',
  );
}

async function pick(cli: Cli, query: string): Promise<SearchResult> {
  const { results, warnings } = await searchServers(cli.context, [query], 8);
  cli.warn(warnings);
  const [first] = results;
  if (!first) {
    throw new PatchbayError('not_found', `No server matches ${quote(query)}.`, {
      hint: 'Try other words, give its URL, or name its bundle folder with --bundles.',
    });
  }
  if (cli.interactive && !cli.flags.yes) {
    const choices = results.map(({ title, publisher, source, description }, i) => ({
      value: String(i),
      label: `${title} (${publisher ?? source})`,
      hint: description,
    }));
    return results[Number(await prompts.choose('Which server?', choices))] ?? first;
  }
  if (cli.flags.yes || results.length === 1 || squeezed(first.name) === squeezed(query)) {
    return first;
  }
  throw invalidInput(
    `${quote(query)} fits several servers: ${results.map(({ name }) => name).join(', ')}.`,
    'Give one of those names, or --yes for the first.',
  );
}

/** Has the person fill in `{x}` in a URL and `<x>` in arguments. */
async function fillBlanks(cli: Cli, result: SearchResult): Promise<SearchResult> {
  async function fill(text: string, blank: RegExp): Promise<string> {
    let filled = text;
    for (const name of new Set(text.match(blank))) {
      if (!cli.interactive) {
        throw invalidInput(
          `${result.name} needs a value for ${cleanText(name, 80)}.`,
          'Give its whole URL, or its command with --stdio.',
        );
      }
      const where = text === name ? '' : ` in ${text}`;
      const value = await prompts.text(`A value for ${name}${where}`);
      filled = filled.replaceAll(name, () => value);
    }
    return filled;
  }
  const args: string[] = [];
  for (const argument of result.args ?? []) args.push(await fill(argument, /<[\w .-]+>/g));
  return {
    ...result,
    url: result.url && (await fill(result.url, /(?<!\$)\{[\w.-]+\}/g)),
    args: result.args && args,
  };
}

/** The server that the arguments of `add` mean: a command, a URL or a search. */
export async function findCandidate(
  cli: Cli<{ stdio?: boolean; name?: string }>,
  words: string[],
): Promise<Candidate> {
  if (cli.flags.stdio) {
    const [command, ...args] = words;
    if (!command || !cli.flags.name) {
      throw usageError(
        '--stdio needs --name and a command.',
        'For example: add --name x --stdio -- node server.js',
      );
    }
    return { name: cli.flags.name, transport: 'stdio', command, args };
  }
  if (words.length === 0 && !cli.interactive) throw usageError('Give a query or a URL.');
  const query = words.join(' ') || (await prompts.text('A product, a task or a URL'));
  if (!query.includes('://')) return fillBlanks(cli, await pick(cli, query));
  const url = parseHttpUrl(query);
  if (!url) {
    throw invalidInput('That is not an http(s) URL.', 'Give it in full, as in https://host/mcp.');
  }
  return { name: nameFor(url), url: query };
}
