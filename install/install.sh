#!/bin/sh
# Installs the `annals` command of one release, on Linux or macOS. It writes that one file, and changes no settings.
#
#   sh install.sh [--to FOLDER] [--from URL]
set -eu

fail() { echo "error: $*" >&2 && exit 1; }
has() { command -v "$1" >/dev/null; }

target() {
    system=$(uname -s) machine=$(uname -m)
    # A shell under Rosetta calls an Arm processor x86-64.
    if [ "$system" = Darwin ] && [ "$(sysctl -n hw.optional.arm64 2>/dev/null)" = 1 ]; then machine=arm64; fi
    if [ "$system" = Linux ] && ldd --version 2>&1 | grep -q musl; then system="Linux with musl"; fi
    case "$system $machine" in
    "Linux x86_64") echo x86_64-unknown-linux-gnu ;;
    "Linux aarch64") echo aarch64-unknown-linux-gnu ;;
    "Darwin x86_64") echo x86_64-apple-darwin ;;
    "Darwin arm64") echo aarch64-apple-darwin ;;
    MINGW* | MSYS* | CYGWIN*) fail "on Windows, run install.ps1 in PowerShell" ;;
    *) fail "there is no binary for $system on $machine; build Annals from its source" ;;
    esac
}

download() {
    if has curl; then
        curl --fail --silent --show-error --location --retry 3 --output "$work/$1" "$from/$1"
    elif has wget; then
        wget --quiet --output-document "$work/$1" "$from/$1"
    else
        fail "this needs curl or wget"
    fi || fail "cannot download $from/$1"
}

checksum() {
    if has sha256sum; then sha256sum; elif has shasum; then shasum -a 256; else fail "this needs sha256sum or shasum"; fi
}

main() {
    # A release has its own address here.
    from='@RELEASE_URL@' to=
    while [ $# -gt 0 ]; do
        case "$1 ${2:+given}" in
        "--to given") to=$2 ;;
        "--from given") from=${2%/} ;;
        *) fail "usage: install.sh [--to FOLDER] [--from URL]" ;;
        esac
        shift 2
    done
    case $from in @*) fail "this copy belongs to no release; name one with --from URL" ;; esac
    name=annals-$(target)
    to=${to:-$HOME/.local/bin}
    [ ! -d "$to/annals" ] || fail "$to/annals is a folder"

    # Beside its place, so that one rename puts it there, even over an `annals` that is running.
    { mkdir -p "$to" && work=$(mktemp -d "$to/.annals-XXXXXX"); } || fail "cannot write in $to; name a folder with --to"
    trap 'rm -rf "$work"' EXIT
    trap 'exit 1' HUP INT TERM
    download SHA256SUMS
    download "$name.tar.gz"
    sum=$(checksum <"$work/$name.tar.gz")
    grep -qxF "${sum%% *}  $name.tar.gz" "$work/SHA256SUMS" ||
        fail "$name.tar.gz does not match its checksum; nothing was installed"
    tar -xzof "$work/$name.tar.gz" -C "$work"
    version=$("$work/$name/annals" --version) || fail "the binary does not run on this system; nothing was installed"
    mv -f "$work/$name/annals" "$to/annals"

    to=$(CDPATH='' cd "$to" && pwd)
    echo "Installed $version as $to/annals."
    case :$PATH: in
    *:"$to":* | *:"$to"/:*)
        found=$(command -v annals)
        cmp -s "$found" "$to/annals" || echo "Another one, $found, comes before it on your PATH."
        ;;
    *) printf 'That folder is not on your PATH. Add this to your shell'\''s profile:\n  %s\n' "export PATH=\"$to:\$PATH\"" ;;
    esac
}

# Last, so that a script that was cut short on its way does nothing.
main "$@"
