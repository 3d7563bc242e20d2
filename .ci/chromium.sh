# shellcheck shell=bash
# Source this to set ANNALS_TEST_CHROMIUM. If there is no `chromium` it installs Debian's, which needs root.

if ! command -v "${ANNALS_TEST_CHROMIUM:-chromium}" >/dev/null; then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -qqy --no-install-recommends chromium fonts-dejavu-core >/dev/null
fi
ANNALS_TEST_CHROMIUM=$(command -v "${ANNALS_TEST_CHROMIUM:-chromium}")
export ANNALS_TEST_CHROMIUM
