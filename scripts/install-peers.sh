#!/usr/bin/env bash
# Installs Node 24, uv, the conformance suite and the two clients that the benchmarks compare with, into one folder.
# They need a later Node than this package does, so they are no dev dependencies.
set -euo pipefail

folder="${1:?Give a folder}"
mkdir -p "$folder"
cd "$folder"
[[ -x node/bin/node ]] || micromamba create --yes --quiet --prefix "$PWD/node" --override-channels -c conda-forge nodejs=24
[[ -x uv/bin/uv ]] || micromamba create --yes --quiet --prefix "$PWD/uv" --override-channels -c conda-forge uv
[[ -f package.json ]] || echo '{"private": true}' >package.json
PATH="$PWD/node/bin:$PATH" npm install --ignore-scripts --no-audit --no-fund --loglevel=error \
  @modelcontextprotocol/conformance@0.2.0-alpha.12 @modelcontextprotocol/inspector@2.12.0 mcporter@0.12.3
