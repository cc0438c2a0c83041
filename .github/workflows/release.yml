# Builds and checks the packages of every platform. A tag also puts them into a draft release.
# Nothing goes to PyPI or npm.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

env:
  RUSTUP_TOOLCHAIN: "1.95"

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15-intel, macos-15]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Compare the tag with the version
        if: github.ref_type == 'tag'
        run: grep -Fx "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: actions/setup-node@v5
        with:
          node-version: 22
          package-manager-cache: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal

      # A binary needs the glibc that it was built with, so this builds it on an old one.
      - name: Build for Linux
        if: runner.os == 'Linux'
        run: |
          docker run --rm --volume "$PWD:/source" --volume "$(rustc --print sysroot):/rust:ro" \
            --workdir /source "quay.io/pypa/manylinux_2_28_$(uname -m)" bash -ec '
              dnf install -y -q perl-core
              PATH="/rust/bin:$PATH" cargo build --release --locked -p rushlane-cli --features kafka'
          scripts/build-release --binary target/release/rushlane --output dist
      - name: Build for macOS
        if: runner.os == 'macOS'
        env:
          MACOSX_DEPLOYMENT_TARGET: "11.0"
        run: scripts/build-release --output dist

      - run: scripts/check-packages dist
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: dist
          if-no-files-found: error

  draft:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          path: platforms
      # Every platform builds the same npm launcher, so one copy replaces another.
      - name: Gather the packages
        run: |
          mkdir dist
          for platform in platforms/*; do
            (cd "$platform" && sha256sum --check SHA256SUMS && rm SHA256SUMS)
            cp "$platform"/* dist
          done
          (cd dist && sha256sum -- *) >SHA256SUMS
      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes dist/* SHA256SUMS
