# Copy to .github/workflows/, and put this repository's owner and a commit or tag in `uses`.
# The profile is in horde-conformance.toml; see examples/team.
name: Conformance

on: pull_request

permissions:
  contents: read

concurrency: conformance # Two runs from one address would share a rate limit.

jobs:
  staging:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: OWNER/horde-conformance@main # Anonymous, so a fork's pull request needs no secret.
        with:
          profile: pull-request
