"""Which failures a bug explains, as a table."""

import pytest

from horde_conformance.bugs import Bug, FailedRequest, explaining_bug

STREAM = {"stream": "true"}


def bug(**fields):
    return Bug(**{"clause": "c", "fails": "not-refused", "checks": ["rule"], "example": "a"} | fields)


def failure(**fields):
    fields = {"case": "a", "clause": "c", "fails": "not-refused", "checks": ["rule"]} | fields
    return FailedRequest(**{"smallest": fields.get("parts", {})} | fields)


ONLY_A = {"not-refused": ["a"]}
HELD = failure(case="g", sample="held").fingerprint({})


@pytest.mark.parametrize(
    ("known", "seen", "is_explained"),
    [
        (bug(), failure(case="any", parts=STREAM), True),
        (bug(), failure(clause="other"), False),
        (bug(), failure(fails="wrong-code"), False),
        (bug(), failure(checks=["rule", "status=500"]), False),
        (bug(when=STREAM), failure(parts=STREAM), True),
        (bug(when=STREAM), failure(parts={"stream": "false"}), False),
        (bug(when={"seed": "any"}), failure(parts={"seed": "0a0a0a"}), True),
        (bug(when={"seed": "any"}), failure(parts={"seed": "null"}), False),
        (bug(when=STREAM), failure(parts=STREAM | {"n": "1"}, smallest={"n": "1"}), False),
        (bug(also={"crash": ["a"]}), failure(fails="crash", clause="other"), True),
        (bug(also={"crash": ["a"]}), failure(), False),
        (bug(cases=ONLY_A), failure(), True),
        (bug(cases=ONLY_A), failure(case="b"), False),
        (bug(cases=ONLY_A), failure(case="g", sample="new"), False),
        (bug(cases=ONLY_A, passed=HELD), failure(case="g", sample="new"), True),
        (bug(cases=ONLY_A, passed=HELD), failure(case="g", sample="held"), False),
    ],
)
def test_what_a_bug_explains(known, seen, is_explained):
    assert (explaining_bug(seen, [known]) is known) == is_explained


def test_a_request_that_meets_two_known_bugs_is_explained_whichever_it_shrinks_to():
    known = [bug(when=STREAM), bug(cases={"not-refused": ["b"]})]
    assert explaining_bug(failure(parts=STREAM, smallest={}), known)
