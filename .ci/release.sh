#!/usr/bin/env bash
# Makes the files of a release in the folder DIST, for the machine that it runs on. The release workflow runs each step.
#
#   release.sh all DIST                       build, sdist and check
#   release.sh build DIST                     the binary's archive and the wheel, optimised, in CARGO_TARGET_DIR or target/
#   release.sh archive DIST BINARY [TARGET]   the archive of a binary that is already built
#   release.sh sdist DIST                     the Python source package
#   release.sh check DIST                     installs the archive and the wheel as a user would, and runs smoke.py on each
#   release.sh finish DIST URL                the install scripts, for a release whose files are under URL, and SHA256SUMS
#   release.sh tag TAG                        checks that TAG names the version
#
# It needs Rust, and Python 3.11 or later as PYTHON or python3. A Linux wheel is tagged for the oldest glibc that it runs on,
# and is refused if it does not meet MANYLINUX, such as manylinux_2_28.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
# shellcheck source=.ci/loopback.sh
source "$root/.ci/loopback.sh"

fail() { echo "error: $*" >&2 && exit 1; }

python=${PYTHON:-python3}
host=$(rustc -vV | sed -n 's/^host: //p')
case $host in
# So that it needs no Visual C++ runtime.
*-msvc) exe=.exe scripts=Scripts && export RUSTFLAGS="${RUSTFLAGS:-} -C target-feature=+crt-static" ;;
*-darwin) exe='' scripts=bin && export MACOSX_DEPLOYMENT_TARGET=11.0 ;;
*) exe='' scripts=bin ;;
esac
work=$(mktemp -d) server=
trap '[[ -z $server ]] || kill "$server"; rm -rf "$work"' EXIT

maturin() {
    if [[ ! -d $work/tools ]]; then
        "$python" -m venv "$work/tools"
        "$work/tools/$scripts/python" -m pip install --quiet --disable-pip-version-check 'maturin>=1.10,<2'
    fi
    (cd "$root" && "$work/tools/$scripts/maturin" "$@" --out "$dist")
}

build() {
    local target_dir
    target_dir=$(mkdir -p "${CARGO_TARGET_DIR:-$root/target}" && cd "${CARGO_TARGET_DIR:-$root/target}" && pwd)
    (cd "$root" && cargo build --release --locked --bin annals --target-dir "$target_dir")
    archive "$target_dir/release/annals$exe"
    maturin build --release --target-dir "$target_dir" ${MANYLINUX:+--compatibility "$MANYLINUX"}
}

archive() {
    local name=annals-${2:-$host}
    mkdir "$work/$name"
    cp "$root"/{README.md,LICENSE-APACHE,LICENSE-MIT} "$work/$name"
    if [[ $name == *-windows-* ]]; then
        install -m 755 "$1" "$work/$name/annals.exe"
        (cd "$work" && "$python" -m zipfile -c "$dist/$name.zip" "$name")
    else
        install -m 755 "$1" "$work/$name/annals"
        COPYFILE_DISABLE=1 tar -czf "$dist/$name.tar.gz" -C "$work" "$name"
    fi
}

sdist() {
    maturin sdist
    # Its manifests are rewritten, and must still agree with the lock file.
    mkdir "$work/sdist" && tar -xzf "$dist"/annals-[0-9]*.tar.gz -C "$work/sdist" --strip-components 1
    cargo tree --locked --depth 0 --manifest-path "$work/sdist/python/Cargo.toml"
}

finish() {
    [[ $1 =~ ^https?://[A-Za-z0-9._~:/%+-]+$ ]] || fail "$1 is not a plain http or https URL"
    for script in install.sh install.ps1; do sed "s|@RELEASE_URL@|${1%/}|" "$root/install/$script" >"$dist/$script"; done
    "$python" - "$dist" <<'PYTHON'
import hashlib, pathlib, sys
sums = pathlib.Path(sys.argv[1], "SHA256SUMS")
files = sorted(file for file in sums.parent.iterdir() if file != sums)
sums.write_bytes("".join(f"{hashlib.sha256(file.read_bytes()).hexdigest()}  {file.name}\n" for file in files).encode())
PYTHON
}

check() {
    cp -R "$dist" "$work/served"
    local dist=$work/served
    serve "$dist"
    finish "$url"
    if [[ $exe ]]; then
        powershell -NoProfile -ExecutionPolicy Bypass -File "$dist/install.ps1" -To "$work/bin"
    else
        curl --fail --silent --show-error "$url/install.sh" | sh -s -- --to "$work/bin"
    fi
    "$python" "$root/.ci/smoke.py" "$work/bin/annals$exe"

    "$python" -m venv "$work/venv"
    "$work/venv/$scripts/python" -m pip install --quiet --disable-pip-version-check "$dist"/annals-*-abi3-*.whl
    (cd "$work" && "venv/$scripts/python" -c 'import annals')
    "$python" "$root/.ci/smoke.py" "$work/venv/$scripts/annals$exe"
}

all() {
    build
    sdist
    check
}

tag() {
    local version
    version=$(cd "$root" && cargo pkgid --package annals) && version=${version##*[#@]}
    [[ $1 == "v$version" ]] || fail "the tag is $1, and Cargo.toml's version is $version"
}

case ${1:-}/$# in
tag/2) tag "$2" ;;
all/2 | build/2 | archive/[34] | sdist/2 | check/2 | finish/3)
    dist=$(mkdir -p "$2" && cd "$2" && pwd)
    "$1" "${@:3}"
    ;;
*) fail "usage: see the top of $0" ;;
esac
