#!/usr/bin/env bash
set -euo pipefail

if ! command -v git >/dev/null; then
  echo '{"status":"error","bundle":"git","message":"git is not installed"}'
  exit 1
fi
echo '{"status":"ok","bundle":"git"}'
