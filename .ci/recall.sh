#!/bin/sh
# Usage: .ci/recall.sh BINARY LOCOMO_FILE. Fails unless recall on the file's first conversation reaches its floor.
set -eu
[ -f "$2" ] || { echo "error: recall cannot be checked, because there is no $2" >&2 && exit 1; }
python3 -B "$(dirname "$0")/../benches/recall/measure.py" "$1" "$2" --first 1 --at-least 86
