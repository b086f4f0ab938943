#!/usr/bin/env bash
set -euo pipefail

revision="${TOOL_REVISION:-HEAD}"
if [[ ! "$revision" =~ ^[A-Za-z0-9][A-Za-z0-9._/~^-]*$ ]]; then
  echo "revision must be a branch, tag or commit" >&2
  exit 1
fi

git log --max-count="${TOOL_COUNT:-10}" --date=short --format='%h %ad %s' "$revision" --
