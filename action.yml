name: Sidelight
description: Runs a step with an AI agent under Sidelight, and fails the job on a finding or a gap.
inputs:
  run:
    description: The step, as bash code.
    required: true
  archive:
    description: The path or the https address of an archive that `make dist` built.
    required: true
  sha256:
    description: The archive's checksum, which an address needs.
    default: ""
  policy:
    description: A policy file. Keep it out of reach of pull requests.
    default: ""
  fail-on:
    description: degraded for a finding or a gap, medium for a finding, or high.
    default: degraded
  user:
    description: Who runs the step, in place of the runner's user. It keeps the step's variables, and must be able to use the checkout. A runner that is root needs this.
    default: ""
outputs:
  verdict:
    description: clean, degraded or findings.
    value: ${{ steps.watch.outputs.verdict }}
  sarif:
    description: The path of the report as SARIF.
    value: ${{ steps.watch.outputs.sarif }}
  page:
    description: The path of the report as one HTML page.
    value: ${{ steps.watch.outputs.page }}
  store:
    description: The path of the job's store, for `sudo sidelight export --store`.
    value: ${{ steps.watch.outputs.store }}
runs:
  using: composite
  steps:
    - name: Install Sidelight
      shell: bash
      env:
        INPUT_ARCHIVE: ${{ inputs.archive }}
        INPUT_SHA256: ${{ inputs.sha256 }}
      run: '"$GITHUB_ACTION_PATH/packaging/github-action" install'
    - name: Run the step, and report
      id: watch
      shell: bash
      env:
        INPUT_RUN: ${{ inputs.run }}
        INPUT_POLICY: ${{ inputs.policy }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_USER: ${{ inputs.user }}
      run: '"$GITHUB_ACTION_PATH/packaging/github-action" watch'
