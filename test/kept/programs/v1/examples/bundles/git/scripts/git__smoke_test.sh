#!/usr/bin/env bash
set -euo pipefail

cd "$(dirname "$0")"
if TOOL_REVISION=--output=x bash git__log.sh 2>/dev/null; then
  echo "an option was accepted as a revision" >&2
  exit 1
fi
