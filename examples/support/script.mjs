// What a model would do, written down. A script yields tool calls, gets each result back, and returns its last words.

/** @typedef {Generator<[name: string, input: object], string, any>} Script */

/**
 * Follows the skill's five steps.
 * @param {string} query
 * @returns {Script}
 */
export function* connectScript(query) {
  const [found] = (yield ['search_mcp_servers', { queries: [query] }]).results;
  const { name, url, credentialType } = found;

  let asked = yield ['ask_credential', { credentialType, url }];
  while (asked.pending) asked = yield ['ask_credential', { credentialType, url }];
  if (asked.skipped) return `I left ${name} out, as you chose.`;

  const verified = yield ['verify_mcp_server', { name, url, credential: asked.credentialId }];
  if (!verified.ok) return `${name} does not work: ${verified.error}`;

  const { configHash } = yield ['read_config', {}];
  const value = {
    name,
    url,
    transport: verified.transport,
    credential: asked.credentialId,
    ...verified.suggested,
  };
  const operations = JSON.stringify([{ op: 'add', path: '/mcpServers/-', value }]);
  const written = yield ['patch_config', { operations, baseConfigHash: configHash }];
  return written.ok ? `${name} is connected.` : written.errors[0].message;
}

/**
 * The finished agent, using one of its tools.
 * @returns {Script}
 */
export function* noteScript() {
  return `The server said: ${JSON.stringify(yield ['notes_add_note', { text: 'Ship on Friday.' }])}`;
}
