#!/bin/sh
# Checks recall on one LoCoMo conversation with the release binary, if the data is there. Run it from the project's root.
set -eu
data=${ANNALS_TEST_LOCOMO:-../shared/data/locomo/dev.json}
if [ -f "$data" ]; then
    python3 -B benches/recall/measure.py target/release/annals "$data" --first 1 --at-least 86
else
    echo "recall was not checked, because there is no $data"
fi
