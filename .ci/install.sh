#!/usr/bin/env bash
# Checks what a release would give its users, outside the checkout: that the packages are whole, that a program can use
# the library without the command line or the servers, and that the binary installs and runs the demo, both from the
# packages and from git. That, and the wheel, compiles Annals four times, so .ci/run passes --quick, which compiles nothing.
#
# The binary's dependencies are reused from CARGO_TARGET_DIR, or else from target/.
# The git check sees only what is committed.
set -euo pipefail
cd "$(dirname "$0")/.."
checkout=$PWD

fail() { echo "error: $*" >&2 && exit 1; }
step() { printf '\n== %s (%ss)\n' "$1" "$SECONDS"; }

[[ $* == "" || $* == --quick ]] || fail "usage: $0 [--quick]"
mkdir -p "${CARGO_TARGET_DIR:=target}"
CARGO_TARGET_DIR=$(cd "$CARGO_TARGET_DIR" && pwd)
export CARGO_TARGET_DIR
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# A fifth of what crates.io takes: room for the code, and none for a data set or a model packaged by accident.
max_package_bytes=2000000
# No program that turns the default features off should have to build any of these.
front_end_crates='anstream|axum|clap|clap_complete|dirs|hyper|indicatif|object_store|open|postgres|prometheus-client'
front_end_crates+='|reqwest|rmcp|tower|tracing-subscriber'

step "the packages"
cargo package --workspace --exclude annals-python --locked --no-verify --allow-dirty --target-dir "$work/target"
version=$(cargo pkgid --package annals) && version=${version##*[#@]}
for crate in annals annals-{facts,infer,net,schemas,workers}; do
    archive=$work/target/package/$crate-$version.crate
    (($(wc -c <"$archive") <= max_package_bytes)) || fail "$crate is over $max_package_bytes bytes"
    mkdir "$work/$crate"
    tar -xzf "$archive" -C "$work/$crate" --strip-components 1
    for file in README.md LICENSE-APACHE LICENSE-MIT; do
        [[ -s $work/$crate/$file ]] || fail "$crate lacks $file"
    done
    while IFS=: read -r source macro; do
        [[ -f $(dirname "$source")/${macro#*\"} ]] || fail "${source#"$work"/} needs ${macro#*\"}, which is not packaged"
    done < <(grep -rEo --include '*.rs' 'include_(str|bytes)!\("[^"]+' "$work/$crate")
done

# The inner packages stand in for their published selves.
cd "$work"
mkdir .cargo
cat >.cargo/config.toml <<TOML
[patch.crates-io]
annals-facts.path = "annals-facts"
annals-infer.path = "annals-infer"
annals-net.path = "annals-net"
annals-schemas.path = "annals-schemas"
annals-workers.path = "annals-workers"
TOML
# This points the lock file at them, and changes nothing else in it.
(cd annals && cargo tree --depth 0 --edges normal)

step "a program's dependencies"
mkdir -p agent/src
cp annals/examples/agent.rs agent/src/main.rs
cp annals/Cargo.lock agent/
cat >agent/Cargo.toml <<TOML
[package]
name = "agent"
edition = "2024"

[dependencies]
annals = { path = "../annals", default-features = false }
tokio = { version = "1", features = ["macros", "rt", "time"] }

# Its dependencies have other features than the binary's, so few could be reused. Unoptimised, they compile soonest.
[profile.dev]
debug = false
incremental = false
TOML
(cd agent && cargo tree --edges normal,build --prefix none) | cut -d ' ' -f 1 | sort -u >crates
grep -qx annals-schemas crates || fail "cargo tree did not list the library's dependencies"
if grep -Ex "$front_end_crates" crates; then fail "the library alone depends on the crates above"; fi
echo "$(wc -l <crates) crates, and none of a front end's"

if [[ $* == --quick ]]; then exit; fi

# Cargo gives a copy of the workspace the same artifacts as the checkout, and would take either's for the other's.
discard_builds() {
    (cd "$checkout" && cargo clean --quiet --release --workspace)
}
trap 'discard_builds; rm -rf "$work"' EXIT

run_demo() {
    "$1/bin/annals" --store "$work/unused" demo >demo.txt
    grep 'user lives_in Chicago' demo.txt || fail "the demo did not find the move to Chicago"
}

step "the binary, from the packages"
discard_builds
cargo install --locked --path annals --root from-package
run_demo from-package

step "examples/agent.rs, as a program of its own"
printf 'The spare key is under the fern.\nWhere is the key?\n' |
    (cd agent && HF_HUB_OFFLINE=1 HF_HUB_CACHE=$work/no-models cargo run -- "$work/agent-memory") >agent.txt
grep 'user: "The spare key' agent.txt || fail "the agent did not recall its first turn"

step "the binary, from git"
rm -r .cargo
discard_builds
cargo install --locked --git "file://$checkout" --rev "$(git -C "$checkout" rev-parse HEAD)" --root from-git annals
run_demo from-git

step "the wheel, from git"
discard_builds
python3 -m venv from-pip
from-pip/bin/pip install --quiet "git+file://$checkout@$(git -C "$checkout" rev-parse HEAD)"
run_demo from-pip

step "done"
