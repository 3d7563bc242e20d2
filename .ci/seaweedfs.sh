# Source this from the project's root to get SeaweedFS's S3 on loopback, with an empty bucket, as a background job.
# It sets ANNALS_TEST_S3_ENDPOINT, _BUCKET, _KEY_ID and _SECRET, and needs curl, and either weed or micromamba.
# shellcheck shell=bash

weed_home=${CI_TOOLS:-$PWD/target/ci}/seaweedfs
export PATH=$PATH:$weed_home/env/bin
export ANNALS_TEST_S3_ENDPOINT=http://127.0.0.1:18333 ANNALS_TEST_S3_BUCKET=annals
export ANNALS_TEST_S3_KEY_ID=annals-test-id ANNALS_TEST_S3_SECRET=annals-test-secret

command -v weed >/dev/null || micromamba create -qy -p "$weed_home/env" -c conda-forge seaweedfs
rm -rf "$weed_home/data"
mkdir -p "$weed_home/data"
cat >"$weed_home/s3.json" <<JSON
{"identities": [{"name": "annals", "actions": ["Admin", "Read", "Write", "List"],
  "credentials": [{"accessKey": "$ANNALS_TEST_S3_KEY_ID", "secretKey": "$ANNALS_TEST_S3_SECRET"}]}]}
JSON

weed server -dir="$weed_home/data" -ip=127.0.0.1 -master.telemetry=false -master.volumeSizeLimitMB=256 -volume.max=32 \
    -master.port=19333 -volume.port=18080 -filer.port=18888 -volume.preStopSeconds=0 \
    -s3 -s3.port=18333 -s3.port.iceberg=0 -s3.config="$weed_home/s3.json" >"$weed_home/server.log" 2>&1 &

curl -fs --retry 90 --retry-delay 1 --retry-all-errors -o /dev/null -X PUT --aws-sigv4 aws:amz:us-east-1:s3 \
    --user "$ANNALS_TEST_S3_KEY_ID:$ANNALS_TEST_S3_SECRET" "$ANNALS_TEST_S3_ENDPOINT/$ANNALS_TEST_S3_BUCKET"
