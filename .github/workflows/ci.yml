# This workflow has never run on GitHub. `cargo xtask test-extras` checks it with actionlint.
name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

env:
  CARGO_INCREMENTAL: "0"
  CARGO_PROFILE_DEV_DEBUG: "false"

jobs:
  linux:
    strategy:
      fail-fast: false
      matrix:
        command: [.ci/run, cargo xtask test-install, cargo xtask test-windows]
    runs-on: ubuntu-latest
    # CUDA 12.0 refuses a GCC newer than 12, which is this image's. A newer Rust may bring new lints,
    # which `.ci/run` treats as errors.
    container: rust:1.95-bookworm
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - name: Install pip
        run: apt-get update && apt-get install --yes --no-install-recommends python3-pip
      # The checkout belongs to another user than the container's, so git would refuse to read it.
      - name: Let git read the checkout
        run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: ${{ matrix.command }}

  windows:
    # CUDA 13.0 needs Visual Studio 2019 or 2022, and this image has the latter.
    runs-on: windows-2022
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      # These tests have passed under Wine.
      - name: Unit tests
        run: >-
          cargo test --lib -p warpsmith -p warpsmith-build -p warpsmith-cpp -p warpsmith-model
          -p warpsmith-util -p warpsmith-emulator
      # This installs a CUDA toolkit, builds with MSVC, and runs the kernels on the emulator.
      - if: ${{ !cancelled() }}
        run: cargo xtask demo
      - if: ${{ !cancelled() }}
        run: cargo xtask test
