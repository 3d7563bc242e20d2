name: Release

# A version's tag publishes a release. A run by hand builds and tests the same files, and leaves them as its artifacts.
on:
  push:
    tags: ["v[0-9]*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  PYTHON: python
  RUST: "1.95"

jobs:
  source:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: dtolnay/rust-toolchain@v1
        with:
          toolchain: ${{ env.RUST }}
      - if: github.event_name == 'push'
        run: .ci/release.sh tag "$GITHUB_REF_NAME"
      - run: .ci/release.sh sdist dist
      - uses: actions/upload-artifact@v4
        with:
          name: part-source
          path: dist

  build:
    needs: source
    strategy:
      fail-fast: false
      matrix:
        include:
          # The containers have glibc 2.28, which is then all that the binary and the wheel need.
          - { target: x86_64-unknown-linux-gnu, runner: ubuntu-24.04, container: quay.io/pypa/manylinux_2_28_x86_64 }
          - { target: aarch64-unknown-linux-gnu, runner: ubuntu-24.04-arm, container: quay.io/pypa/manylinux_2_28_aarch64 }
          - { target: x86_64-apple-darwin, runner: macos-15-intel }
          - { target: aarch64-apple-darwin, runner: macos-15 }
          - { target: x86_64-pc-windows-msvc, runner: windows-2025 }
          - { target: aarch64-pc-windows-msvc, runner: windows-11-arm }
    name: ${{ matrix.target }}
    runs-on: ${{ matrix.runner }}
    container: ${{ matrix.container }}
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4
      - uses: dtolnay/rust-toolchain@v1
        with:
          toolchain: ${{ env.RUST }}-${{ matrix.target }}
      - if: ${{ !matrix.container }}
        uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - if: matrix.container
        run: |
          echo /opt/python/cp311-cp311/bin >>"$GITHUB_PATH"
          echo MANYLINUX=manylinux_2_28 >>"$GITHUB_ENV"
      - run: .ci/release.sh build dist
      - run: .ci/release.sh check dist
      - uses: actions/upload-artifact@v4
        with:
          name: part-${{ matrix.target }}
          path: dist

  release:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          pattern: part-*
          merge-multiple: true
          path: dist
      - run: .ci/release.sh finish dist "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases/download/$GITHUB_REF_NAME"
      - uses: actions/upload-artifact@v4
        with:
          name: release
          path: dist
      - if: github.event_name == 'push'
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          awk '/^## / { section++; next } section == 1' CHANGELOG.md >notes.md
          gh release create "$GITHUB_REF_NAME" dist/* --verify-tag --title "Annals ${GITHUB_REF_NAME#v}" --notes-file notes.md
