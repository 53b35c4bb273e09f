name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    # The tests install Debian 12's packages, and need root's full privilege for BPF, namespaces and cgroups.
    container:
      image: debian:12
      options: --privileged --cgroupns=host --init
    steps:
      - name: Install what the checkout and make need
        run: apt-get update -qq && apt-get install -y -qq ca-certificates curl bzip2 git make
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      # The sandbox and the guests look for node and npm only in the system's folders.
      - name: Put Node.js in /usr
        run: cp -a "$(dirname "$(command -v node)")/../bin" "$(dirname "$(command -v node)")/../lib" /usr/
      - uses: mamba-org/setup-micromamba@v2
      - run: bash .ci/run
      - uses: actions/upload-artifact@v4
        if: failure()
        with:
          name: guest-logs
          path: build/vm/*.log
