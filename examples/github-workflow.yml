# Copy to .github/workflows/, and put this repository's owner and a commit or tag in `uses`.
name: Conformance

on:
  workflow_dispatch:
  push:
    branches: [main]

permissions:
  contents: read

concurrency: conformance # Two runs from one address would share a rate limit.

jobs:
  staging:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5 # Needed only for a baseline or a CA file.
      - uses: OWNER/horde-conformance@main
        with:
          url: ${{ vars.STAGING_URL }}
          api-key: ${{ secrets.HORDE_API_KEY }}
          # baseline: conformance-baseline.yaml
