# shellcheck shell=bash
# Source this for `serve FOLDER`, which serves a folder on loopback in the background, and sets $url and $server, its process.

serve() {
    local log port=
    log=$(mktemp)
    "${PYTHON:-python3}" -u -m http.server --bind 127.0.0.1 --directory "$1" 0 >"$log" 2>/dev/null &
    server=$!
    until [[ $port ]]; do
        kill -0 "$server" && sleep 0.1 || return
        port=$(sed -n 's/.* port \([0-9]*\) .*/\1/p' "$log")
    done
    rm -f "$log" || true
    # shellcheck disable=SC2034 # It is the caller's.
    url=http://127.0.0.1:$port
}
