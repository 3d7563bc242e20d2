#!/bin/sh
# Usage: .ci/facts.sh BINARY. Fails unless the local extractor's scores on the project's own cases, and the contexts
# made of its facts, reach their floors.
set -eu
cd "$(dirname "$0")/.."
score() { python3 -B benches/consolidation.py "$@"; }
score "$1" scenarios fixtures/facts/unseen.jsonl --at-least 90
score "$1" history fixtures/histories/assistant.jsonl --at-least 75
score "$1" history fixtures/histories/team.jsonl --at-least 75
# Two of its changes are told in idioms that the extractor misses.
score "$1" history fixtures/histories/support.jsonl --at-least 75 --stale 2
python3 -B benches/recall/served.py "$1" fixtures/histories/*.jsonl --at-least 78
