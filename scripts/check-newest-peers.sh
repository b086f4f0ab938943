#!/usr/bin/env bash
# Installs the package beside the newest version of each optional peer, and runs the frameworks' tests with those.
# It needs the Node that they need.
set -euo pipefail
cd "$(dirname "$0")/.."
root="$PWD"

# Inside the repository, so that what is not installed here is found in its node_modules.
mkdir -p .cache
folder="$(mktemp -d "$root/.cache/newest-XXXXXX")"
trap 'rm -rf "$folder"' EXIT
npm pack --silent --ignore-scripts --pack-destination "$folder" >/dev/null
mapfile -t peers < <(node -p "Object.keys(require('./package.json').peerDependencies).join('\n')")
cp -r src test examples jest.config.ts tsconfig.json "$folder"

cd "$folder"
echo '{"private": true, "type": "module"}' >package.json
npm install --strict-peer-deps --ignore-scripts --no-audit --no-fund --loglevel=error \
  ./*.tgz "${peers[@]/%/@latest}" langchain@latest @langchain/langgraph@latest
npm ls --depth=0

echo '{"extends": "./tsconfig.json", "include": ["src/adapters", "src/**/*.d.ts"]}' >adapters.json
"$root/node_modules/.bin/tsc" --noEmit --project adapters.json
node --experimental-vm-modules --disable-warning=ExperimentalWarning \
  "$root/node_modules/jest/bin/jest.js" --ci --no-colors "$@" --testPathPatterns 'test/agent/framework'
