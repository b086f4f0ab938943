// A comment gives the meaning of the codes below it, and `npm run docs` copies it into
// docs/troubleshooting.md. These are types, so that no command loads them.

/** Connecting and calling */
type ConnectionCode =
  // A field is malformed, or a `${VAR}` is not set.
  | 'invalid_input'
  // A private address, a firewall's challenge, or a tenant's command was refused.
  | 'blocked'
  // The name does not resolve, or the connection fails.
  | 'dns'
  | 'unreachable'
  // A certificate is untrusted or missing, or the port speaks plain HTTP.
  | 'tls'
  // No answer came in time.
  | 'timeout'
  // A redirect was not followed. A redirected call may have run.
  | 'redirect'
  // Nothing, or no MCP server, is there.
  | 'not_found'
  | 'not_mcp'
  // The server answered 429 or 5xx.
  | 'rate_limited'
  | 'server_error'
  // The server breaks MCP, or its tool's `outputSchema`.
  | 'protocol'
  | 'invalid_output'
  // The named limit was passed.
  | 'too_large'
  // A command or an installation failed.
  | 'spawn_failed'
  | 'install_failed'
  // This computer cannot make the required sandbox.
  | 'sandbox_unavailable';

/** Credentials and permission */
type PermissionCode =
  // The server wants a credential, or refuses this one.
  | 'auth_required'
  | 'auth_rejected'
  // The credential is missing, or does not fit this server.
  | 'unknown_credential'
  | 'credential_not_allowed'
  // Agents still use the credential.
  | 'credential_in_use'
  // The provider needs a registered client, or the login failed.
  | 'client_required'
  | 'oauth_failed'
  // A person must answer first. Then call again.
  | 'approval_required'
  | 'consent_required'
  | 'input_required'
  // The call was not approved, or was cancelled.
  | 'declined'
  | 'cancelled'
  // The request has expired, or is answered.
  | 'unknown_request'
  | 'already_answered'
  // A tool or a server's code differs from its pin. `patchbay lock` shows how.
  | 'tool_changed'
  | 'code_changed'
  // The lock file does not parse, or is from a later release.
  | 'lock_damaged'
  // The policy forbids it, or cannot be read.
  | 'policy_denied';

/** Writing */
type WriteCode =
  // The config has changed since it was read.
  | 'stale_hash'
  // The patch is malformed or does not apply.
  | 'invalid_json'
  | 'unknown_op'
  | 'invalid_operation'
  | 'invalid_pointer'
  | 'path_not_found'
  | 'test_failed'
  | 'forbidden_key'
  // The result is not a valid config.
  | 'invalid_value'
  | 'unknown_field'
  | 'credential_required'
  | 'duplicate_name'
  // Nothing has that name.
  | 'unknown_server'
  | 'unknown_tool'
  | 'unknown_node_type'
  | 'unknown_agent'
  | 'unknown_revision'
  // The server works, but not as given.
  | 'wrong_transport'
  | 'wrong_url'
  // A model may not write there, or touch a secret.
  | 'path_not_writable'
  | 'masked_value'
  // `mcpServers` is a client's map. `patchbay init` imports it.
  | 'not_an_array'
  // The value must be edited by hand, as with a YAML anchor.
  | 'cannot_edit'
  // Undo would overwrite a later write.
  | 'later_edit'
  // A migration threw, or a file was edited after a killed run.
  | 'migration_failed'
  | 'unsettled'
  // A filter or an approval would be lost.
  | 'lossy'
  // A client's file needs `patchbay sync`, or cannot be edited.
  | 'out_of_sync'
  | 'sync_failed';

/** Files, the store and REST */
type SystemCode =
  // `patchbay.json` is invalid, or a file does not parse.
  | 'invalid_project'
  | 'unreadable_file'
  // The system refused a file or a port.
  | 'file_error'
  | 'cannot_listen'
  // The secret key does not open the vault.
  | 'wrong_key'
  // The store is away, damaged, or from a later release.
  | 'store_error'
  // A restore needs an intact backup and an empty store.
  | 'backup_damaged'
  | 'store_not_empty'
  // A file is locked, or too much is running. Try again.
  | 'busy'
  // The token, Host or Origin is wrong, or the caller lacks the right.
  | 'unauthorized'
  | 'forbidden'
  // The command or the HTTP request is wrong.
  | 'usage'
  | 'no_route'
  | 'precondition_required'
  | 'unsupported_media_type'
  // This is a fault in patchbay. Please report it.
  | 'internal_error';

/** Warnings */
export type WarningCode =
  // Another transport or URL works. Write that one.
  | 'transport_changed'
  | 'url_changed'
  // The server works here, but stricter clients may fail.
  | 'loose_json_rpc'
  | 'wrong_content_type'
  | 'incomplete_handshake'
  | 'notification_refused'
  | 'unknown_version'
  | 'version_refused'
  | 'undeclared_tools'
  | 'stdout_noise'
  | 'retried'
  // The server's tool list is faulty.
  | 'tool_repaired'
  | 'tool_skipped'
  | 'duplicate_tool'
  | 'non_object_input'
  | 'cursor_loop'
  | 'incomplete_list'
  | 'no_tools'
  // A tool's schema cannot be used in full.
  | 'schema_too_large'
  | 'unknown_dialect'
  | 'remote_ref'
  | 'dangling_ref'
  // A model provider would refuse a tool, or so many.
  | 'provider_rejects'
  | 'provider_tool_count'
  // A bundle may not work here.
  | 'bundle_fault'
  | 'unhealthy'
  | 'missing_secret'
  | 'unfilled_expression'
  | 'missing_script'
  | 'missing_interpreter'
  | 'missing_package'
  | 'incompatible_platform'
  // The filter hides the tools that follow a background task.
  | 'task_tools_hidden'
  // A bundle's tool lets its caller choose what runs.
  | 'caller_chooses_program'
  // The new value is stored, but a server failed with it.
  | 'credential_failed'
  // The grant may live on. Withdraw it at the provider.
  | 'not_revoked'
  // The provider does not advertise PKCE. The login goes on.
  | 'pkce_not_advertised'
  // Auth0 may need `--auth-param audience=API`.
  | 'no_audience'
  // A key in the URL went into a credential.
  | 'secret_moved'
  // A secret shows in the config, or to `ps`.
  | 'secret_in_config'
  | 'secret_in_arguments'
  // The URL holds a stand-in such as `YOUR_KEY`.
  | 'placeholder_in_url'
  // A tool or a package has no pin. Run `patchbay lock`.
  | 'no_baseline'
  | 'not_locked'
  | 'pins_not_saved'
  | 'unversioned_package'
  // The server's code cannot be pinned.
  | 'unpinnable'
  // A client overrides this server, or has one that the agent lacks.
  | 'overridden_server'
  | 'unmanaged_server'
  // n8n would refuse this name, or more than 20 servers.
  | 'n8n_refuses_name'
  | 'many_servers'
  // `add /mcpServers` kept or replaced the servers. Append at `/mcpServers/-`.
  | 'kept_array'
  | 'replaced_array'
  // The migration still counts as applied.
  | 'still_recorded'
  // Deleted records still take space. Run the command again.
  | 'not_shrunk'
  // One source of search failed.
  | 'source_failed';

/** Why something failed. */
export type ErrorCode = ConnectionCode | PermissionCode | WriteCode | SystemCode;

/** One union for both, since a fault in an entry that a write leaves alone is a warning. */
export type ResultCode = ErrorCode | WarningCode;
