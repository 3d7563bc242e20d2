# shellcheck shell=bash
# Source this from the project's root, after python.sh. It installs PostgreSQL with pgvector, of which each test starts
# its own on loopback, as it does of Chroma and of the stand-ins for Pinecone, Qdrant and Weaviate. It needs micromamba.

# As root, the tests run PostgreSQL as nobody, who may not be let into the checkout.
postgres_home=${TMPDIR:-/tmp}/annals-ci-postgres-$UID
[ -x "$postgres_home/bin/initdb" ] ||
    micromamba create -qy -p "$postgres_home" -c conda-forge postgresql 'pgvector>=0.8' openssl
export ANNALS_TEST_POSTGRES_BIN=$postgres_home/bin ANNALS_TEST_CHROMA=${ANNALS_TEST_PYTHON%/*}/chroma

# It asks for an older httpx than the other tests use. What else it needs is in requirements.txt.
"$ANNALS_TEST_PYTHON" -m pip install --quiet --disable-pip-version-check --no-deps weaviate-client==4.25.1

for spec in PINECONE=pinecone-data.yaml QDRANT=qdrant-openapi.json WEAVIATE=weaviate-openapi.json; do
    variable=ANNALS_TEST_${spec%=*}_SPEC
    path=${!variable:-$PWD/../shared/data/specs/${spec#*=}}
    if [ -f "$path" ]; then
        export "$variable=$path"
    else
        echo "A stand-in checks requests against the official client only, because there is no $path ($variable)"
    fi
done
