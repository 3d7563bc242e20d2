#!/usr/bin/env bash
# Checks the TypeScript package against the server in BINARY. Run it from the project's root. It needs npm.
set -eu
ANNALS_TEST_BINARY=$(realpath "${1:?usage: .ci/typescript.sh BINARY}")
export ANNALS_TEST_BINARY ANNALS_TEST_TSC=$PWD/target/ci/node/node_modules/.bin/tsc

# It lints, and installs the compiler that checks. The package builds with an older one, which the generator needs.
.ci/javascript.sh
cd typescript
if grep -q '"resolved"' package-lock.json; then
    echo "typescript/package-lock.json names a registry" >&2
    exit 1
fi
[[ node_modules/.package-lock.json -nt package-lock.json ]] || npm ci --loglevel error --no-audit --no-fund --ignore-scripts
npm run --silent generate -- --check
npm test
"$ANNALS_TEST_TSC"
