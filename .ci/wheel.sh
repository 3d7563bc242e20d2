# shellcheck shell=bash
# Source this after python.sh, and after `cargo test`, whose build of the engine it reuses. It builds an unoptimised wheel,
# and installs it for the tests.

rm -rf target/ci/wheel
maturin build --quiet --profile dev --compatibility linux --out target/ci/wheel
pip install --quiet --no-compile --disable-pip-version-check --no-deps --force-reinstall target/ci/wheel/*.whl
