#!/bin/sh
# Lints all JavaScript and TypeScript, and checks the inspector's JSDoc types. Run it from the project's root. It needs npm.
set -eu
tools=target/ci/node
npm install --silent --no-audit --no-fund --prefix "$tools" @biomejs/biome@2.6.11 typescript@7.1.2
"$tools/node_modules/.bin/biome" ci --error-on-warnings
"$tools/node_modules/.bin/tsc"
