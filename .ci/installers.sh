#!/usr/bin/env bash
# Packages BINARY as a release does, serves it on loopback, and tests the install scripts on it: install.sh, and install.ps1 if
# `pwsh` is on the PATH. It compiles nothing.
#
#   installers.sh BINARY
set -euo pipefail
ci=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=.ci/loopback.sh
source "$ci/loopback.sh"

fail() { echo "error: $*" >&2 && exit 1; }
[[ $# == 1 ]] || fail "usage: $0 BINARY"
binary=$(realpath "$1") work=$(mktemp -d) server=
trap '[[ -z $server ]] || kill "$server"; rm -rf "$work"' EXIT
cd "$work"

# Runs a command, which must end as told and say the words.
expect() {
    local wanted=$1 words=$2 outcome=succeeds
    "${@:3}" >said 2>&1 || outcome=fails
    if [[ $outcome != "$wanted" ]] || ! grep -qF -- "$words" said; then
        fail "\`${*:3}\` $outcome, and should say \"$words\" as it $wanted: $(cat said)"
    fi
}

# Makes a program from a line of shell.
program() { mkdir -p "$(dirname "$1")" && printf '#!/bin/sh\n%s\n' "$2" >"$1" && chmod +x "$1"; }

# Makes a release of a binary, in a folder of the server's.
release() {
    "$ci/release.sh" archive "served/$1" "$2"
    "$ci/release.sh" archive "served/$1" "${3:-$2}" x86_64-pc-windows-msvc
    "$ci/release.sh" finish "served/$1" "$url/$1"
}

mkdir served
serve served
program old 'echo annals 0.0.1'
program new 'echo annals 0.0.2'
program unfit 'exit 1'
release real "$binary" new
release old old
release unfit unfit
release damaged new
for archive in served/damaged/annals-*; do echo >>"$archive"; done

# What both scripts do, as `installer RELEASE`, which installs the file $1 in $folder. The real release has the binary $2.
both() {
    expect succeeds "is not on your PATH" installer old
    cmp old "$folder/$1"
    expect fails "does not match its checksum" installer damaged
    expect fails "does not run on this system" installer unfit
    expect fails "cannot download $url/none/SHA256SUMS" installer old "$from" "$url/none"
    cmp old "$folder/$1"
    PATH=$folder:$PATH expect succeeds "Installed $("$2" --version) as $folder/$1" installer real
    if grep PATH said; then fail "there should be no hint for a folder that is on the PATH"; fi
    cmp "$2" "$folder/$1"
    [[ $(ls -A "$folder") == "$1" ]] || fail "more than $1 was left: $(ls -A "$folder")"
}

home="$work/Ana's [home]"
folder=$home/.local/bin from=--from
installer() { HOME=$home sh -s -- "${@:2}" <"served/$1/install.sh"; }
both annals "$binary"
program shadow/annals 'echo another'
PATH=$work/shadow:$work/other:$PATH expect succeeds "$work/shadow/annals, comes before it" installer old --to other
expect fails "usage" installer old --to
expect fails "belongs to no release" sh "$ci/../install/install.sh"
# shellcheck disable=SC2016 # It is the program's own argument.
program bsd/uname 'case $1 in -s) echo FreeBSD ;; *) echo amd64 ;; esac'
PATH=$work/bsd:$PATH expect fails "no binary for FreeBSD on amd64" installer old
program musl/ldd 'echo musl libc >&2; exit 1'
PATH=$work/musl:$PATH expect fails "no binary for Linux with musl" installer old
echo "install.sh passed"

if command -v pwsh >/dev/null; then
    folder=$home/windows from=-From
    export OS=Windows_NT PROCESSOR_ARCHITECTURE=AMD64 NO_COLOR=1 POWERSHELL_TELEMETRY_OPTOUT=1 POWERSHELL_UPDATECHECK=Off
    installer() { pwsh -NoProfile -File "served/$1/install.ps1" -To "$folder" "${@:2}"; }
    both annals.exe ./new
    PROCESSOR_ARCHITECTURE=x86 expect fails "no binary for Windows on x86" installer old
    HOME=$work/piped expect succeeds "Installed annals 0.0.1" pwsh -NoProfile -Command "irm $url/old/install.ps1 | iex"
    echo "install.ps1 passed"
fi
