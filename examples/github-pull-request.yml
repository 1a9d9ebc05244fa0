# Copy to .github/workflows/, beside the files of examples/team. Then:
#   - in `uses`, put this repository's owner, and a commit or tag
#   - add the secret: the key of an untrusted account that the nightly run does not use
#   - to check the pull request's own code, add a step that deploys it to the profile's URL
name: Conformance

on: pull_request

permissions:
  contents: read

# Two runs with one key would share their workers, so pull requests wait for each other. GitHub lets one run wait, and
# cancels it for a newer one. To let up to 100 wait, add `queue: max` here.
concurrency:
  group: conformance-pull-request

jobs:
  staging:
    runs-on: ubuntu-latest
    env:
      HAS_KEY: ${{ secrets.HORDE_PULL_REQUEST_API_KEY != '' }}
    steps:
      - uses: actions/checkout@v5

      - if: env.HAS_KEY == 'true'
        uses: OWNER/horde-conformance@COMMIT
        with:
          profile: pull-request
          api-key: ${{ secrets.HORDE_PULL_REQUEST_API_KEY }}
          wait: 120

      # A fork's pull request gets no secret, so it checks what needs no key.
      - if: env.HAS_KEY != 'true'
        uses: OWNER/horde-conformance@COMMIT
        with:
          profile: staging
          wait: 120
