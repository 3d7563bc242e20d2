# shellcheck shell=bash
# Source this from the project's root. It installs Claude Code, Codex and Gemini CLI under target/, and sets
# ANNALS_TEST_CLIENTS. It needs npm, with Node 20 or later. The tests give each client a scratch home and a mock model.

npm install --silent --no-audit --no-fund --prefix target/ci/clients \
    @anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3 @google/gemini-cli@0.72.0
export ANNALS_TEST_CLIENTS=$PWD/target/ci/clients/node_modules/.bin
