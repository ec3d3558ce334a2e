# Builds an addon for each platform, packs them into one tarball, and installs that tarball on each
# platform. The tarball is kept as an artifact: publishing it is a step by hand.
name: release

on:
  push:
    tags: ['v*']
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, platform: linux-x64-glibc, runs: true }
          - { runner: ubuntu-24.04, platform: linux-x64-musl }
          - { runner: ubuntu-24.04-arm, platform: linux-arm64-glibc, runs: true }
          - { runner: ubuntu-24.04-arm, platform: linux-arm64-musl }
          - { runner: macos-15, platform: darwin-arm64, runs: true }
          - { runner: macos-15-intel, platform: darwin-x64, runs: true }
          - { runner: windows-2025, platform: win32-x64, runs: true }
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with: { node-version: 22 }
      - run: npm ci --ignore-scripts
      - run: npx tsx scripts/prebuilds.ts ${{ matrix.platform }}
      - name: Test the addon
        if: matrix.runs
        run: npm run build:ts && npx mocha test/search test/adapters test/storage test/images test/classify
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.platform }}
          path: prebuilds/${{ matrix.platform }}/nbnn.node

  pack:
    needs: build
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with: { node-version: 22 }
      - uses: actions/download-artifact@v4
        with: { path: prebuilds, pattern: '*-*' }
      - run: npm ci --ignore-scripts
      - run: npm pack
      - uses: actions/upload-artifact@v4
        with: { name: tarball, path: nbnn-*.tgz }

  install:
    needs: pack
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel, windows-2025]
        node: [20, 24]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: ${{ matrix.node }}
      - uses: actions/download-artifact@v4
        with: { name: tarball }
      - run: npm ci --ignore-scripts
      - run: NBNN_TARBALL="$(echo nbnn-*.tgz)" npm run test:install -- --grep tarball

  alpine:
    needs: pack
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with: { name: tarball, path: test/install/consumer }
      - run: >
          docker run --rm --volume "$PWD/test/install/consumer:/app" --workdir /app node:22-alpine
          sh -c 'npm install --ignore-scripts ./nbnn-*.tgz && node search.mjs'
