import { own } from '../../system/json.js';
import { cleanText } from '../../system/text.js';
import type { Cli } from '../cli.js';
import { safe } from '../output.js';
import { typedArguments, unlessFailed, withServer } from '../with-server.js';

/** The text of a resource, or of a block in a prompt's message. */
function textOf(item: unknown): string {
  const text = own(own(item, 'resource') ?? item, 'text');
  return typeof text === 'string' ? text : '[not text; --json shows it]';
}

const line = (name: string, about = ''): string => `${name}  ${cleanText(about, 100)}`.trimEnd();

export function resources(cli: Cli<object>, server: string, uri?: string): Promise<void> {
  return withServer(cli, server, async (agent) => {
    if (uri !== undefined) {
      const read = unlessFailed(await agent.resources.read(server, uri));
      return cli.print(read, () => read.contents.map(textOf).map(safe));
    }
    const listed = unlessFailed(await agent.resources.list(server));
    const lines = [
      ...listed.resources.map((each) => line(each.uri, each.description ?? each.name)),
      ...listed.templates.map((each) => line(each.uriTemplate, each.description ?? each.name)),
    ];
    cli.print(listed, () => (lines.length > 0 ? lines : ['It has no resources.']).map(safe));
  });
}

export async function prompts(
  cli: Cli<object>,
  server: string,
  name?: string,
  json = '{}',
): Promise<void> {
  const args = (await typedArguments(cli, json)) as Record<string, string>;
  await withServer(cli, server, async (agent) => {
    if (name !== undefined) {
      const got = unlessFailed(await agent.prompts.get(server, name, args));
      const lines = got.messages.map(({ role, content }) => `${role}: ${textOf(content)}`);
      return cli.print(got, () => lines.map(safe));
    }
    const listed = unlessFailed(await agent.prompts.list(server));
    const lines = listed.prompts.map(({ name, description, arguments: list = [] }) => {
      const names = list.map((each) => (each.required ? each.name : `${each.name}?`));
      return line(`${name}(${names.join(', ')})`, description);
    });
    cli.print(listed, () => (lines.length > 0 ? lines : ['It has no prompts.']).map(safe));
  });
}
