# Cross-compiles an addon for each platform, and packs them into one tarball. Each is then tested and
# installed on its own system. The tarball is kept as an artifact: publishing it is a step by hand.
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
        platform:
          - linux-x64-glibc
          - linux-x64-musl
          - linux-arm64-glibc
          - linux-arm64-musl
          - darwin-arm64
          - darwin-x64
          - win32-x64
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with: { node-version: 22 }
      - run: npm ci --ignore-scripts
      - run: npx tsx scripts/prebuilds.ts ${{ matrix.platform }}
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.platform }}
          path: prebuilds/${{ matrix.platform }}/nbnn.node

  test:
    needs: build
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel, windows-2025]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with: { node-version: 22 }
      - uses: actions/download-artifact@v4
        with: { path: prebuilds, pattern: '*-*' }
      - run: npm ci --ignore-scripts
      - run: npm run build:ts
      - run: npx mocha test/search test/adapters test/storage test/images test/classify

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
          sh -c 'npm install --ignore-scripts ./nbnn-*.tgz && node system.cjs'
