#!/usr/bin/env bash
# Installs five real coding clients (about 2 GB), and tries them on synced entries with no network but loopback.
set -euo pipefail
cd "$(dirname "$0")/.."

peers="${PATCHBAY_TEST_PEERS:-$PWD/.cache/peers}"
clients="${PATCHBAY_TEST_CLIENTS:-$PWD/.cache/clients}"
npm run --silent build
[[ -x $peers/node/bin/node ]] || scripts/install-peers.sh "$peers"
export PATH="$peers/node/bin:$PATH"
if [[ ! -d $clients/node_modules/cline ]]; then
  npm install --prefix "$clients" --ignore-scripts --no-audit --no-fund --loglevel=error \
    @anthropic-ai/claude-code @openai/codex @google/gemini-cli opencode-ai cline
fi

# shellcheck disable=SC2016 # The inner shell fills in its own argument.
unshare --map-root-user --net sh -c 'ip link set lo up && exec node test/real-clients/main.mjs "$1"' sh "$clients/node_modules"
