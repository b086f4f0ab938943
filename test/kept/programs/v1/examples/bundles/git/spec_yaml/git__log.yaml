apiVersion: v1
tool:
  name: git__log
  description: |-
    /**
     * List the latest commits of the repository in the working directory.
     * @param revision A branch, tag or commit. Default: HEAD.
     * @param count How many. Default: 10.
     */
  input:
    properties:
      revision: { type: string, description: "A branch, tag or commit." }
      count: { type: integer, description: How many. }
    required: []
  output:
    properties:
      status: { type: string }
      exit_code: { type: number }
      stdout: { type: string }
      stderr: { type: string }
      command: { type: string }
      execution_time_ms: { type: number }
execution:
  script: { path: ./scripts/git__log.sh, interpreter: bash }
  timeoutMs: 10000
  env:
    fromParams:
      TOOL_REVISION: revision
      TOOL_COUNT: count
