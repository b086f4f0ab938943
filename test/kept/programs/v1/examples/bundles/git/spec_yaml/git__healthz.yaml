apiVersion: v1
tool:
  name: git__healthz
  description: |-
    /**
     * Check that git is installed.
     */
  input:
    properties: {}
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
  script: { path: ./scripts/git__healthz.sh, interpreter: bash }
  timeoutMs: 5000
