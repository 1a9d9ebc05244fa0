# Set two CI/CD variables: HORDE_CONFORMANCE_URL, and HARNESS_REPO, this repository's URL followed by @COMMIT.
# If the front wants a key, set HORDE_API_KEY too, as a masked variable.
conformance:
  image: python:3.12
  resource_group: conformance
  script:
    - pip install "git+$HARNESS_REPO"
    - horde-conformance run
  artifacts:
    when: always
    paths: [reports/]
    reports:
      junit: reports/junit.xml
