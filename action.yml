name: horde-conformance
description: Check a deployed AI Horde chat front against ADR 0020 and ADR 0021.

inputs:
  url:
    description: The front to check.
    required: true
  api-key:
    description: The Horde key. Empty is an error, so that a missing secret is noticed. The default is the anonymous key.
    default: "0000000000"
  native-url:
    description: The native API, ending in /api.
  model:
    description: The model to test with.
  spend:
    description: Also run the cases that need a real generation.
    default: "false"
  max-jobs:
    description: The most jobs that the run may create.
  strict:
    description: Warnings fail the run.
    default: "false"
  baseline:
    description: A file of known failures.
  headers:
    description: "Headers for every request, one 'Name: value' a line."
  ca-bundle:
    description: A PEM file with a private CA.
  out:
    description: The folder for the reports.
    default: reports
  artifact-name:
    description: The name under which the reports are kept.
    default: horde-conformance

outputs:
  exit-code:
    description: 0 conformant, 1 nonconformant, 2 bad usage, 3 inconclusive.
    value: ${{ steps.run.outputs.exit-code }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.12"
        update-environment: false

    - id: install
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -m venv "$RUNNER_TEMP/horde-conformance"
        "$RUNNER_TEMP/horde-conformance/bin/pip" install -q "$GITHUB_ACTION_PATH"

    - id: run
      shell: bash
      env:
        INPUT_API_KEY: ${{ inputs.api-key }}
        HORDE_CONFORMANCE_URL: ${{ inputs.url }}
        HORDE_CONFORMANCE_NATIVE_URL: ${{ inputs.native-url }}
        HORDE_CONFORMANCE_MODEL: ${{ inputs.model }}
        HORDE_CONFORMANCE_SPEND: ${{ inputs.spend }}
        HORDE_CONFORMANCE_MAX_JOBS: ${{ inputs.max-jobs }}
        HORDE_CONFORMANCE_STRICT: ${{ inputs.strict }}
        HORDE_CONFORMANCE_BASELINE: ${{ inputs.baseline }}
        HORDE_CONFORMANCE_HEADER: ${{ inputs.headers }}
        HORDE_CONFORMANCE_CA_BUNDLE: ${{ inputs.ca-bundle }}
        HORDE_CONFORMANCE_OUT: ${{ inputs.out }}
      run: |
        # The default leaves a HORDE_API_KEY from the workflow's env in place.
        if [ "$INPUT_API_KEY" != 0000000000 ]; then export HORDE_API_KEY="$INPUT_API_KEY"; fi
        code=0
        "$RUNNER_TEMP/horde-conformance/bin/horde-conformance" run || code=$?
        echo "exit-code=$code" >> "$GITHUB_OUTPUT"
        exit "$code"

    - id: summary
      if: always()
      shell: bash
      env:
        CODE: ${{ steps.run.outputs.exit-code }}
        OUT: ${{ inputs.out }}
      run: |
        if [[ "$CODE" == [013] && -f "$OUT/summary.md" ]]; then
          cat -- "$OUT/summary.md"
        else
          echo "## horde-conformance gave no verdict: see the log"
        fi >> "$GITHUB_STEP_SUMMARY"

    - if: always() && steps.run.outputs.exit-code != '2'
      uses: actions/upload-artifact@v4
      with:
        name: ${{ inputs.artifact-name }}
        path: ${{ inputs.out }}
