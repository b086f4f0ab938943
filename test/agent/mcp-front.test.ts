import { ElicitRequestSchema } from '@modelcontextprotocol/sdk/types.js';
import { newClient, overStdio } from '../support/clients.js';
import { project } from '../support/processes.js';
import { MARKER, mcpServer } from '../support/servers.js';
import { stdioServer } from '../support/stdio.js';

describe.each([1, 2])('patchbay mcp, for a client of SDK %i', (sdk) => {
  async function connect(elicitation, answer) {
    const client = newClient(sdk, elicitation && { elicitation });
    if (answer)
      client.setRequestHandler(
        sdk === 1 ? ElicitRequestSchema : 'elicitation/create',
        ({ params }) => answer(params),
      );
    await overStdio(client, project(), ['mcp', '--allow-host', '127.0.0.1']);
    return {
      client,
      call: async (name, args) =>
        (await client.callTool({ name, arguments: args })).structuredContent,
    };
  }
  const question = { question: 'Which?', options: ['a', 'b'] };

  test('serves the skill and the annotated tools, and leaves a request pending without elicitation', async () => {
    const { client, call } = await connect();
    const { tools } = await client.listTools();
    expect(tools.filter(({ annotations }) => annotations.destructiveHint)).toMatchObject([
      { name: 'patch_config' },
    ]);
    expect(client.getInstructions()).toContain('## Rules');
    expect((await client.getPrompt({ name: 'agent-builder-mcp' })).messages[0].content.text).toBe(
      client.getInstructions(),
    );
    expect(await call('ask_question', question)).toMatchObject({
      pending: true,
      hint: expect.stringContaining('patchbay answer'),
    });
  });

  test('asks questions and consent in a form, and never a secret', async () => {
    const { call } = await connect({ form: {} }, ({ requestedSchema }) => ({
      action: 'accept',
      content: requestedSchema.properties.approved ? { approved: true } : { answer: 'b' },
    }));
    expect(await call('ask_question', question)).toEqual({ ok: true, values: ['b'] });
    expect(await call('verify_mcp_server', stdioServer())).toMatchObject({ ok: true });
    expect(
      await call('ask_credential', { credentialType: 'httpBearerAuth', url: 'https://a.example' }),
    ).toMatchObject({
      pending: true,
    });
  });

  test('takes a secret on a local page', async () => {
    const { url } = await mcpServer({ token: MARKER });
    const pages = [];
    const { call } = await connect({ url: {} }, async (params) => {
      pages.push(await (await fetch(params.url)).text());
      await fetch(params.url, {
        method: 'POST',
        body: new URLSearchParams({ url, secret: MARKER }),
      });
      return { action: 'accept' };
    });
    const { credentialId } = await call('ask_credential', {
      credentialType: 'httpBearerAuth',
      url,
      purpose: '<script>x</script>',
    });
    expect(
      await call('verify_mcp_server', { name: 'a', url, credential: credentialId }),
    ).toMatchObject({ ok: true });
    expect(pages).toEqual([expect.stringMatching(/&lt;script&gt;[\s\S]*type="password"/)]);
  });
});
