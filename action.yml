name: horde-conformance
description: Check a deployed AI Horde chat front against ADR 0020 and ADR 0021.

# An input that is not given leaves its setting to the workflow's env, or to the settings file.
inputs:
  url:
    description: The front to check.
  api-key:
    description: The Horde key. Empty is an error, so that a missing secret is noticed. The default is the anonymous key.
    default: "0000000000"
  second-api-key:
    description: A second account's key, for own workers. One account should be trusted, and the other not.
  config:
    description: The settings file, if it is not horde-conformance.toml or pyproject.toml.
  profile:
    description: A named set of settings in that file.
  guarantees:
    description: Check only the rules that are marked as guarantees.
  native-url:
    description: The native API, ending in /api.
  own-workers:
    description: Bring scripted workers, and test with their model.
  model:
    description: The model to test with.
  suite:
    description: Case files, folders, builtin:adr or builtin:front, one a line.
  spend:
    description: Also run the cases that need a real reply.
  max-jobs:
    description: The most jobs that the run may create.
  wait:
    description: Seconds to wait for a front that is still starting.
  max-rate:
    description: Requests a second of any kind. 0 means no limit.
  seed:
    description: The seed of the generated and explored cases.
  strict:
    description: Warnings fail the run.
  baseline:
    description: A file of known bugs.
  headers:
    description: "Headers for every request, one 'Name: value' a line."
  allow-http:
    description: Let the key and the headers go over plain HTTP to a host that is not loopback.
  ca-bundle:
    description: A PEM file with a private CA.
  out:
    description: The folder for the reports.
  artifact-name:
    description: The name under which the reports are kept. If it is taken, a suffix is added.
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
        # Outside GitHub's own runners, this Python finds its library only so.
        export LD_LIBRARY_PATH="${PYTHON%/*}/../lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        "$PYTHON" -m venv "$RUNNER_TEMP/horde-conformance"
        "$RUNNER_TEMP/horde-conformance/bin/pip" install -q -c "$GITHUB_ACTION_PATH/constraints.txt" "$GITHUB_ACTION_PATH"

    - id: run
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        INPUT_API_KEY: ${{ inputs.api-key }}
        INPUT_SECOND_API_KEY: ${{ inputs.second-api-key }}
        SETTING_URL: ${{ inputs.url }}
        SETTING_CONFIG: ${{ inputs.config }}
        SETTING_PROFILE: ${{ inputs.profile }}
        SETTING_GUARANTEES: ${{ inputs.guarantees }}
        SETTING_NATIVE_URL: ${{ inputs.native-url }}
        SETTING_OWN_WORKERS: ${{ inputs.own-workers }}
        SETTING_MODEL: ${{ inputs.model }}
        SETTING_SUITE: ${{ inputs.suite }}
        SETTING_SPEND: ${{ inputs.spend }}
        SETTING_MAX_JOBS: ${{ inputs.max-jobs }}
        SETTING_WAIT: ${{ inputs.wait }}
        SETTING_MAX_RATE: ${{ inputs.max-rate }}
        SETTING_SEED: ${{ inputs.seed }}
        SETTING_STRICT: ${{ inputs.strict }}
        SETTING_BASELINE: ${{ inputs.baseline }}
        SETTING_HEADER: ${{ inputs.headers }}
        SETTING_ALLOW_HTTP: ${{ inputs.allow-http }}
        SETTING_CA_BUNDLE: ${{ inputs.ca-bundle }}
        SETTING_OUT: ${{ inputs.out }}
      run: |
        # To cancel a job, the runner sends SIGINT and then SIGTERM to this shell alone. The command must get a signal
        # too, to retire its workers. It gets SIGTERM for either, since a background job starts with SIGINT ignored.
        pid=
        signalled=false
        stop_command() {
          signalled=true
          if [ -n "$pid" ]; then kill -TERM "$pid" 2>/dev/null || true; fi
        }
        trap stop_command INT TERM

        # Each SETTING_NAME that is not empty becomes HORDE_CONFORMANCE_NAME.
        for name in "${!SETTING_@}"; do
          if [ -n "${!name}" ]; then export "HORDE_CONFORMANCE_${name#SETTING_}=${!name}"; fi
        done
        if [ "$INPUT_API_KEY" != 0000000000 ]; then export HORDE_API_KEY="$INPUT_API_KEY"; fi
        if [ -n "$INPUT_SECOND_API_KEY" ]; then export HORDE_SECOND_API_KEY="$INPUT_SECOND_API_KEY"; fi
        export LD_LIBRARY_PATH="${PYTHON%/*}/../lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        bin="$RUNNER_TEMP/horde-conformance/bin"

        # The folder's name is the user's text. It goes to the next step in a file, so it cannot become an output.
        kept=$(mktemp -d "$RUNNER_TEMP/horde-conformance-reports.XXXXXX")
        "$bin/python" -Ic 'import os, horde_conformance.config.sources as s; print(s.read_settings({}, os.environ).out)' \
          > "$kept.source" 2>/dev/null || true
        printf 'out=%s\nsuffix=%s\n' "$kept" "$RANDOM$RANDOM" >> "$GITHUB_OUTPUT"

        # The shell runs a trap only between commands, or in `wait`. A background job gets stdin only if told to.
        "$bin/horde-conformance" run <&0 &
        pid=$!
        if $signalled; then stop_command; fi
        # A signal makes `wait` return while the command is still cleaning up, so wait again.
        while true; do
          signalled=false
          code=0
          wait "$pid" || code=$?
          if ! $signalled; then break; fi
        done
        # SIGTERM ended the command before it could handle signals. It sent nothing, and any reports are older ones.
        if [ "$code" = 143 ]; then
          code=3
          rm "$kept.source"
        fi
        echo "exit-code=$code" >> "$GITHUB_OUTPUT"
        exit "$code"

    - id: summary
      if: always()
      shell: bash
      env:
        CODE: ${{ steps.run.outputs.exit-code }}
        OUT: ${{ steps.run.outputs.out }}
      run: |
        # Only this run's reports are kept: after exit 2 the folder has earlier ones, or another tool's.
        if [[ "$CODE" != 2 && -s "$OUT.source" ]]; then
          source=$(< "$OUT.source")
          for name in results.json report.html junit.xml summary.md badge.svg; do
            if [ -f "$source/$name" ]; then cp -- "$source/$name" "$OUT"; fi
          done
        fi
        if [[ "$CODE" == [013] && -f "$OUT/summary.md" ]]; then
          cat -- "$OUT/summary.md"
        else
          echo "## horde-conformance gave no verdict: see the log"
        fi >> "$GITHUB_STEP_SUMMARY"

    - id: upload
      if: always() && steps.run.outputs.out != '' && steps.run.outputs.exit-code != '2'
      continue-on-error: true
      uses: actions/upload-artifact@v7
      with:
        name: ${{ inputs.artifact-name }}
        path: ${{ steps.run.outputs.out }}

    # The name is taken when the Action runs twice in one workflow run, as in a matrix.
    - if: always() && steps.upload.outcome == 'failure'
      uses: actions/upload-artifact@v7
      with:
        name: ${{ inputs.artifact-name }}-${{ github.job }}-${{ steps.run.outputs.suffix }}
        path: ${{ steps.run.outputs.out }}
