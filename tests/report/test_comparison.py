"""Several runs side by side, as data. test_browser.py has the page."""

import pytest

from horde_conformance import Results
from horde_conformance.report.comparison import SideBySide


def results(target="a", started="2026-01-01", reason="", **statuses):
    """Results with a case for each keyword. The part of its name before any bracket is its clause."""
    return Results(
        verdict="inconclusive",
        run={"target": target, "started": started},
        clauses=[{"id": clause, "status": "skip"} for clause in {name.partition("[")[0] for name in statuses}],
        cases=[
            {"id": name, "clause": name.partition("[")[0], "status": status, "reason": reason}
            for name, status in statuses.items()
        ],
    )


def side_by_side(*runs):
    return SideBySide([(f"runs/{number}/results.json", run) for number, run in enumerate(runs)])


@pytest.mark.parametrize(
    ("other", "differs", "is_compared", "gaps"),
    [
        (results("b", x="pass"), False, True, []),
        (results("b", x="warn"), False, True, []),
        (results("b", x="fail"), True, True, []),
        (results("b", **{"x": "pass", "x[any-answer]": "fail"}), True, True, []),
        (results("b", x="inconclusive", reason="it is down"), False, False, ["it is down"]),
        (results("b", x="skip", reason="needs --spend"), False, False, ["needs --spend"]),
        (results("b", y="skip"), False, False, ["its suite was not loaded"]),
    ],
)
def test_what_differs_and_what_could_not_be_compared(other, differs, is_compared, gaps):
    table = side_by_side(results(x="pass"), other)
    row = table.rows[0]
    assert (bool(row.differing_cases), row.is_compared) == (differs, is_compared)
    assert [gap.reason for gap in table.gaps] == gaps


def test_runs_with_different_verdicts_never_agree():
    not_applicable = results("b", x="skip")
    not_applicable.cases[0].applies = False
    assert side_by_side(results(x="fail"), not_applicable).gaps
    assert not side_by_side(results(x="pass"), not_applicable).gaps
    assert side_by_side(results(**{"x[any-answer]": "fail"}), results("b", x="skip")).gaps
    strict = results("b", x="warn")
    strict.run.strict = True
    assert side_by_side(results(x="pass"), strict).rows[0].differing_cases


def test_the_runs_of_one_front_are_in_time_order_with_their_changes_marked():
    by_day = {3: "inconclusive", 1: "pass", 5: "pass", 2: "fail", 4: "fail"}
    runs = [results(started=f"2026-01-0{day}", x=status) for day, status in by_day.items()]
    table = side_by_side(*runs[:2], results("b", x="fail"), *runs[2:])
    assert [column.name for column in table.columns] == ["1", "4", "0", "5", "3", "2"]
    assert [cell.change for cell in table.rows[0].cells] == ["", "regressed", "", "", "fixed", ""]


def test_a_rule_is_fixed_only_once_all_its_failures_are_judged_again():
    statuses = [{"x[1]": "fail", "x[2]": "fail"}, {"x[1]": "pass"}, {"x[2]": "pass"}, {"x[1]": "pass", "x[2]": "pass"}]
    table = side_by_side(*(results(**each) for each in statuses))
    assert [cell.change for cell in table.rows[0].cells] == ["", "", "fixed", ""]
