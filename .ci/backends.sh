# shellcheck shell=bash
# Source this from the project's root, after python.sh. It installs PostgreSQL with pgvector, of which each test starts
# its own on loopback, as it does of Chroma and of Qdrant's stand-in. It needs micromamba.

# As root, the tests run PostgreSQL as nobody, who may not be let into the checkout.
postgres_home=${TMPDIR:-/tmp}/annals-ci-postgres-$UID
[ -x "$postgres_home/bin/initdb" ] ||
    micromamba create -qy -p "$postgres_home" -c conda-forge postgresql 'pgvector>=0.8' openssl
export ANNALS_TEST_POSTGRES_BIN=$postgres_home/bin ANNALS_TEST_CHROMA=${ANNALS_TEST_PYTHON%/*}/chroma

qdrant_spec=${ANNALS_TEST_QDRANT_SPEC:-$PWD/../shared/data/specs/qdrant-openapi.json}
if [ -f "$qdrant_spec" ]; then
    export ANNALS_TEST_QDRANT_SPEC=$qdrant_spec
else
    echo "Qdrant's requests are checked against its client's models only, because there is no $qdrant_spec"
fi
