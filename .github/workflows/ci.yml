name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - uses: mamba-org/setup-micromamba@v2
      # The data sets are not part of this repository. See CONTRIBUTING.md.
      - uses: actions/checkout@v4
        if: vars.CORPUS_REPOSITORY != ''
        with:
          repository: ${{ vars.CORPUS_REPOSITORY }}
          path: .cache/corpus
      # Ubuntu keeps user namespaces from programs without a profile, and the sandbox needs them.
      - run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/run
        env:
          PATCHBAY_CORPUS: ${{ github.workspace }}/.cache/corpus
          PATCHBAY_NO_CORPUS: ${{ vars.CORPUS_REPOSITORY == '' && '1' || '' }}
