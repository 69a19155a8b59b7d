# Plays the golden dialogues on each system: on the pinned CLI for each change, and daily on the newest one.
name: Dialogues

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "23 5 * * *"
  workflow_dispatch:
    inputs:
      cli:
        description: A version of the CLI, or "latest". Empty means the pinned one.
        type: string

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  dialogues:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, macos-15, windows-2025]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 30
    env:
      CLI: ${{ github.event_name == 'schedule' && 'latest' || inputs.cli }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - run: scripts/conformance "$CLI"
