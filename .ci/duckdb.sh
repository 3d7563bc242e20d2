# shellcheck shell=sh
# Source this from the project's root. It installs DuckDB and pandas under target/, for the test that runs the
# queries of docs/snapshots.md.
python3 -m venv target/duckdb &&
    target/duckdb/bin/pip install --quiet --no-compile duckdb pandas pyarrow &&
    export ANNALS_TEST_PYTHON="$PWD/target/duckdb/bin/python"
