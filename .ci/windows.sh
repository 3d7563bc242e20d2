#!/usr/bin/env bash
# Builds the command for Windows on Linux, and runs smoke.py on it under Wine. It is too slow for .ci/run.
#
# It needs MinGW-w64 and Wine (in Debian, gcc-mingw-w64-x86-64 and wine), Python 3.11, and Rust's standard library for the
# target: from `rustup target add x86_64-pc-windows-gnu`, or else built here from conda-forge's copy of its source.
set -euo pipefail
cd "$(dirname "$0")/.."

fail() { echo "error: $*" >&2 && exit 1; }
for tool in x86_64-w64-mingw32-gcc wine python3; do command -v $tool >/dev/null || fail "this needs $tool"; done

target=x86_64-pc-windows-gnu
CARGO_TARGET_DIR=$(mkdir -p "${CARGO_TARGET_DIR:=target}" && cd "$CARGO_TARGET_DIR" && pwd)
tools=$CARGO_TARGET_DIR/ci/windows
mkdir -p "$tools"
export CARGO_TARGET_DIR CARGO_PROFILE_DEV_DEBUG=false CARGO_TARGET_X86_64_PC_WINDOWS_GNU_RUNNER=wine
export WINEPREFIX=$tools/wine WINEDEBUG=-all WINEDLLOVERRIDES='mscoree,mshtml='
flags=(--locked --package annals --target "$target")

if [[ ! -d $(rustc --print target-libdir --target $target) ]]; then
    version=$(rustc -vV | sed -n 's/^release: //p')
    library=$tools/rust-$version/lib/rustlib/src/rust/library
    [[ -d $library ]] || micromamba create -qy -p "$tools/rust-$version" -c conda-forge --no-deps "rust-src=$version"
    # -Zbuild-std is unstable, looks for the source only in the toolchain unless told, and leaves out two start-up files.
    export RUSTC_BOOTSTRAP=1 __CARGO_TESTS_ONLY_SRC_ROOT=$library CARGO_TARGET_X86_64_PC_WINDOWS_GNU_RUSTFLAGS="-L $tools"
    for file in rsbegin rsend; do rustc --target $target --emit obj -o "$tools/$file.o" "$library/rtstartup/$file.rs"; done
    flags+=("-Zbuild-std=std,panic_unwind")
fi

cargo build "${flags[@]}" --bin annals
wineboot --init
# Rust takes random bytes from a library that Wine 8 lacks.
library=$WINEPREFIX/drive_c/windows/system32/bcryptprimitives.dll
[[ -f $library ]] || x86_64-w64-mingw32-gcc -shared -o "$library" -x c - -ladvapi32 <<'C'
#include <windows.h>
#include <ntsecapi.h>
__declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE bytes, SIZE_T length) { return RtlGenRandom(bytes, length); }
C
python3 .ci/smoke.py --wine "$CARGO_TARGET_DIR/$target/debug/annals.exe"
