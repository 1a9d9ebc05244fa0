# Set three CI/CD variables: HORDE_CONFORMANCE_URL, HORDE_API_KEY (masked), and HARNESS_REPO, this repository's URL.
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
