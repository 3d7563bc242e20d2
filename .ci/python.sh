# shellcheck shell=bash
# Source this from the project's root. It installs the linters and the Python clients that the tests drive, under target/,
# and sets ANNALS_TEST_PYTHON.

python3 -m venv target/ci/python
target/ci/python/bin/pip install --quiet --no-compile --disable-pip-version-check \
    --requirement .ci/requirements.txt --requirement .ci/requirements-frameworks.txt
export PATH=$PWD/target/ci/python/bin:$PATH ANNALS_TEST_PYTHON=$PWD/target/ci/python/bin/python
