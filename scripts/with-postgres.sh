#!/usr/bin/env bash
# Runs a command with PATCHBAY_TEST_POSTGRES set to a throwaway PostgreSQL server on loopback.
set -euo pipefail

# Debian keeps the server's programs off PATH.
for bin in /usr/lib/postgresql/*/bin; do PATH="$bin:$PATH"; done
data="$(mktemp -d)"
port="$(node -e 'const s = net.createServer().listen(0, "127.0.0.1", () => { process.stdout.write(String(s.address().port)); s.close(); })')"

# PostgreSQL refuses to run as root.
owner=(env -C "$data")
if [[ $EUID -eq 0 ]]; then
  chown postgres "$data"
  owner+=(runuser -u postgres --)
fi

trap '"${owner[@]}" "$(command -v pg_ctl)" -D "$data" -m immediate --silent stop; rm -rf "$data"' EXIT
"${owner[@]}" "$(command -v initdb)" -D "$data" -U postgres --auth=trust --encoding=UTF8 --no-sync >/dev/null
"${owner[@]}" "$(command -v pg_ctl)" -D "$data" -l "$data/log" --wait --silent start \
  -o "-p $port -c listen_addresses=127.0.0.1 -c unix_socket_directories=$data -c max_connections=300"

PATCHBAY_TEST_POSTGRES="postgres://postgres@127.0.0.1:$port/postgres" "$@"
