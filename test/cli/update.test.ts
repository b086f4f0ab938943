import { append, refusal, workbench } from '../support/builder.js';
import { project } from '../support/in-process.js';
import { MARKER, mcpServer } from '../support/servers.js';
import { stdioServer } from '../support/stdio.js';

const LOCAL = stdioServer({ before: `if (process.env.KEY !== '${MARKER}') process.exit(1)` });
const argsAt = (version) => [...LOCAL.args, `pkg@${version}`];

test('update changes a URL and a credential under the write rules', async () => {
  const [old, next] = [await mcpServer({ token: 'old' }), await mcpServer({ token: MARKER })];
  const cli = project();
  const store = async (type, url, input) =>
    (await cli.json(`credentials add --type ${type} --url ${url}`, { input })).id;
  await store('httpBearerAuth', old.url, 'old');
  await cli.run(`add ${old.url} --name crm --tools read`);
  expect(await cli.json(`update crm --url ${next.url} --yes`)).toMatchObject(
    refusal('policy', 'credential_not_allowed'),
  );
  expect(next.requests).toEqual([]);

  const credential = await store('httpHeaderAuth', next.url, `Authorization: Bearer ${MARKER}`);
  await cli.run(`update crm --url ${next.url} --credential ${credential}`);
  expect(cli.servers()).toMatchObject([
    { url: next.url, credential, authentication: 'headerAuth', toolFilter: { tools: ['read'] } },
  ]);
  expect((await cli.json('update crm --no-credential')).stage).toBe('verify');
  expect((await cli.run('update crm')).code).toBe(2);
  expect((await cli.run('update crm -- x')).code).toBe(2);
});

test('update sets a filter, and --exclude never shows a tool that was hidden', async () => {
  const { url } = await mcpServer();
  const cli = project({ 'agent.json': { mcpServers: [{ name: 'crm', url }] } });
  async function filterAfter(flags) {
    expect((await cli.run(`update crm ${flags}`)).code).toBe(0);
    const { mode, tools } = cli.servers()[0].toolFilter;
    return `${mode} ${tools}`;
  }
  expect(await filterAfter('--exclude erase')).toBe('exclude erase');
  expect(await filterAfter('--exclude write')).toBe('exclude erase,write');
  expect(await filterAfter('--tools @all')).toBe('allow read,write,erase');
  expect(await filterAfter('--exclude erase')).toBe('allow read,write');
  expect(await filterAfter('--exclude @writes')).toBe('allow read');
  expect((await cli.run('update crm --exclude raed')).stderr).toContain('"raed" is not among');
  expect((await cli.run('update crm --tools read --exclude write')).code).toBe(2);
});

test('add tells of a twin, and remove of a credential that is left unused', async () => {
  const { url } = await mcpServer({ token: MARKER });
  const cli = project();
  const store = `credentials add --type httpBearerAuth --url ${url}`;
  const { id } = await cli.json(store, { input: MARKER });
  expect((await cli.run(`add ${url} --name crm`)).stderr).not.toContain('already');
  expect((await cli.run(`add ${url} --name twin`)).stderr).toContain('this server, as "crm"');
  expect((await cli.run('remove twi')).stderr).toMatch(/^error: There is no server named "twi"/);
  expect(await cli.json('remove twi')).toMatchObject(refusal('patch', 'unknown_server'));
  expect((await cli.run('remove twin')).stdout).not.toContain('stays in the vault');
  expect((await cli.run('remove crm')).stdout).toContain(`patchbay credentials remove ${id}`);
});

test('a new version takes its credential along, after consent', async () => {
  const cli = project();
  const add = ['add', '--name', 's', '--stdio', '--env', `API_KEY=${MARKER}`, '--yes', '--'];
  const { args } = stdioServer({ before: 'if (!process.env.API_KEY) process.exit(1)' });
  await cli.run([...add, process.execPath, ...args, 'pkg@1.0.0']);
  const [{ credential }] = cli.servers();
  expect(credential).toMatch(/^cred_/);
  const bump = (...flags) => cli.json(['update', 's', ...flags, '--', ...args, 'pkg@1.0.1']);
  expect(await bump()).toMatchObject(refusal('policy', 'consent_required'));
  expect(await bump('--yes')).toMatchObject({ ok: true });
  expect(cli.servers()).toMatchObject([{ credential, args: [...args, 'pkg@1.0.1'] }]);
  expect((await cli.run('call s read --yes')).code).toBe(0);
});

test.each([false, true])('so it does in a patch (personal: %s)', async (personal) => {
  const asked = [];
  let approved = true;
  function ask(request) {
    asked.push(request.message);
    return request.kind === 'credential' ? { secret: `KEY=${MARKER}` } : { approved };
  }
  const bench = workbench({}, { ask, ...(personal && { user: 'ann' }) });
  const server = { ...LOCAL, args: argsAt('1.0.0') };
  const need = { credentialType: 'environment', purpose: 'x', server, personal };
  const { credentialId: credential } = await bench.askCredential(need);
  expect(await bench.add({ ...server, credential })).toMatchObject({ ok: true });
  const bump = () =>
    bench.patch({ op: 'replace', path: '/mcpServers/0/args/2', value: 'pkg@1.0.1' });
  const bindings = async () => (await bench.builder.credentials.list())[0].bindings;

  approved = false;
  expect(await bump()).toMatchObject(refusal('policy', 'consent_required'));
  expect(asked.at(-1)).toMatch(/Send the credential.*pkg@1\.0\.1.*So far.*pkg@1\.0\.0/s);
  expect(await bindings()).toHaveLength(1);
  approved = true;
  expect(await bump()).toMatchObject({ ok: true });
  expect(await bindings()).toHaveLength(2);

  // A model may try the next one first.
  expect(await bench.verify({ ...LOCAL, args: argsAt('1.0.2'), credential })).toMatchObject({
    ok: true,
  });
  expect(await bench.builder.credentials.list()).toHaveLength(1);
  // Another entry gets no such offer.
  const other = { ...LOCAL, name: 'other', args: argsAt('9'), credential };
  expect((await bench.patch(append(other))).ok).toBe(false);
  expect(await bindings()).toHaveLength(3);
});

test("a server's stderr ends in a stop, and a command's help has only its own flags", async () => {
  const cli = project();
  const { args } = stdioServer({ before: "console.error('no key'); process.exit(1)" });
  const added = await cli.run(['add', '--name', 's', '--stdio', '--', process.execPath, ...args]);
  expect(added.stderr).toMatch(/no key\.\s+Run the command/);
  const { stdout } = await cli.run('update --help');
  expect(stdout).toContain('`patchbay --help` lists');
  expect(stdout).not.toContain('--ca-file');
});
