# Copy to .github/workflows/, beside the files of examples/team. Then:
#   - in `uses`, put this repository's owner, and a commit or tag
#   - add the two secrets: the keys of a trusted and an untrusted account
name: Nightly conformance

on:
  workflow_dispatch:
  schedule:
    - cron: "17 3 * * *"

permissions:
  contents: read

concurrency: conformance-nightly # Two runs with one key would share their workers.

jobs:
  staging:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: OWNER/horde-conformance@COMMIT
        with:
          profile: nightly
          api-key: ${{ secrets.HORDE_API_KEY }}
          second-api-key: ${{ secrets.HORDE_SECOND_API_KEY }}
          seed: ${{ github.run_number }}
