"""pytest's everyday options and marks, in a project with a conftest.py as the manual shows it."""

import sys
import xml.etree.ElementTree as xml
from pathlib import Path

import pytest

from horde_conformance.cases.loader import Catalogue
from horde_conformance.support import bundled

from support.harness import Outcome

CONFTEST = """
import pytest

pytest_plugins = ["horde_conformance.plugin"]

@pytest.fixture(scope="session")
def horde_front_url():
    return {url!r}
"""
OURS = """
cases:
  - {id: key, clause: unknown-key, send: {horde: {ours: 1}}, expect: refused}
  - {id: dry, clause: public-dry-run, send: {horde: {dry_run: 7}}, expect: refused}
  - {id: valid, clause: options-accepted, send: {horde: {trusted_workers: true}}, expect: accepted}
"""
UNIT = "tests/test_unit.py::test_unit"
KEY, DRY, VALID = (f"conformance/ours.yaml::{name}" for name in ("key", "dry", "valid"))
BUNDLED = "builtin:adr/colon-model.yaml::colon-suffix[free+stream:true]"
WHOLE_RUN = "horde-conformance::whole-run"


class Project:
    """A user's repository, in the current folder. It is also a plugin, which records what pytest reports."""

    def __init__(self, front, capsys, suite, conftest, settings):
        self.front = front
        self.root = Path.cwd()
        self._capsys = capsys
        for folder in ("tests", "conformance"):
            Path(folder).mkdir(exist_ok=True)
        Path("pytest.ini").write_text("[pytest]\n")
        Path("conftest.py").write_text(CONFTEST.format(url=front.url) + conftest)
        Path("tests/test_unit.py").write_text("def test_unit(): pass")
        Path("conformance/ours.yaml").write_text(OURS)
        Path("horde-conformance.toml").write_text(f"suite = {suite}\nrate = 0\nexamples = 0\n{settings}")

    def run(self, *arguments):
        self.outcomes, self.durations, self.warnings = {}, {}, []
        self.front.seen.clear()
        always = ["-q", "--strict-markers", "--assert=plain", "-p", "no:unraisableexception"]
        try:
            code = pytest.main([*always, *map(str, arguments)], plugins=[self])
        finally:
            for name in ("conftest", "test_unit"):
                sys.modules.pop(name, None)
        return Outcome(code, "".join(self._capsys.readouterr()))

    def collect(self, *arguments):
        assert self.run("--collect-only", *arguments).code in (0, 5)
        assert not self.front.seen
        return self.collected

    def having(self, outcome):
        return [name for name, each in self.outcomes.items() if each == outcome]

    @property
    def sent(self):
        """The ids of the cases whose requests the front has seen."""
        return {request.headers.get("x-conformance-case") for request in self.front.posts} - {None}

    def pytest_collection_finish(self, session):
        self.items = list(session.items)
        self.collected = [item.nodeid for item in session.items]

    def pytest_runtest_logreport(self, report):
        if report.when == "call" or not report.passed:
            is_xfailed = report.skipped and hasattr(report, "wasxfail")
            self.outcomes[report.nodeid] = "xfailed" if is_xfailed else report.outcome
            self.durations[report.nodeid] = report.duration

    def pytest_warning_recorded(self, warning_message):
        self.warnings.append(warning_message.category.__name__)


@pytest.fixture
def project(start, capsys, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setitem(sys.modules, "conftest", sys.modules["conftest"])

    def project(*faults, with_bundled=False, conftest="", settings="", **options):
        suite = ["builtin:adr", "conformance"] if with_bundled else ["conformance"]
        return Project(start(*faults, **options), capsys, suite, conftest, settings)

    return project


def marking(mark, name="key"):
    return f"""
def pytest_collection_modifyitems(items):
    for item in items:
        if item.name == {name!r}:
            item.add_marker(pytest.mark.{mark})
"""


@pytest.mark.parametrize("option", ["--setup-plan", "--setup-only", "--collect-only", "--fixtures-per-test"])
def test_an_option_that_runs_no_test_sends_nothing(project, option):
    ours = project("unknown-key-ignored")
    outcome = ours.run(option)
    assert (outcome.code, ours.front.seen, outcome.results) == (0, [], {})


SKIPPING_HOOK = "def pytest_runtest_setup(item):\n    if item.name == 'key': pytest.skip('not yet')"


@pytest.mark.parametrize(
    ("conftest", "shown", "is_sent", "code"),
    [
        (marking("skip"), "skipped", False, 0),
        (marking("skipif('sys.version_info > (3,)', reason='')"), "skipped", False, 0),
        (SKIPPING_HOOK, "skipped", False, 0),
        (marking("xfail(run=False)"), "xfailed", False, 0),
        (marking("xfail"), "xfailed", True, 0),
        (marking("skipif(False, reason='')"), "failed", True, 1),
    ],
)
def test_a_mark_decides_what_is_sent_and_the_exit_code(project, conftest, shown, is_sent, code):
    ours = project("unknown-key-ignored", conftest=conftest)
    outcome = ours.run()
    assert (ours.outcomes[KEY], "key" in ours.sent, outcome.code) == (shown, is_sent, code)
    assert ours.having("passed") == [UNIT, DRY, VALID]


def test_a_strict_xfail_that_passes_fails_the_session(project):
    assert project(conftest=marking("xfail(strict=True)")).run().code == 1


def test_an_xfail_mark_does_not_excuse_a_front_that_is_down(project):
    ours = project(conftest=marking("xfail"))
    assert ours.run(KEY, f"--front-url={ours.front.url}/nowhere").code == 3
    assert ours.outcomes == {KEY: "failed"}


@pytest.mark.parametrize(("conftest", "arguments"), [(marking("skip"), []), ("", ["--deselect", KEY])])
def test_an_excluded_case_is_not_sent_as_the_example_of_a_known_bug(project, conftest, arguments):
    Path("known.yaml").write_text("known_failures: [{clause: unknown-key, example: key}]")
    ours = project("unknown-key-ignored", with_bundled=True, conftest=conftest)
    ours.run("--baseline=known.yaml", *arguments, KEY, "builtin:adr/unknown-key.yaml::unknown-key")
    assert ours.sent
    assert "key" not in ours.sent


def test_skipping_every_case_does_not_satisfy_a_required_rule(project):
    ours = project(conftest=marking("skip"))
    assert (ours.run(KEY).code, ours.run(KEY, "--require-clause=unknown-key").code) == (0, 2)


def test_a_required_rule_binds_as_a_flag_and_lets_one_test_run_as_a_setting(project):
    ours = project(settings='require-clause = ["unknown-key"]')
    for selection in ([DRY], [UNIT], ["-k", "test_unit"]):
        assert (ours.run(*selection).code, ours.run(*selection, "--require-clause=unknown-key").code) == (0, 2)


@pytest.mark.parametrize(("demand", "code"), [([], 0), (["--guarantees"], 2), (["--require-clause=unknown-key"], 2)])
def test_without_a_front_only_a_session_that_demands_no_rule_passes(project, demand, code):
    ours = project()
    Path("conftest.py").write_text('pytest_plugins = ["horde_conformance.plugin"]')
    Path("horde-conformance.toml").unlink()
    assert ours.run(*demand).code == code


@pytest.mark.parametrize(
    ("arguments", "conftest"),
    [(["--ignore=conformance"], ""), (["--ignore-glob=*ours.yaml"], ""), ([], "collect_ignore = ['conformance']")],
)
def test_an_ignored_case_file_is_not_collected(project, arguments, conftest):
    assert project(conftest=conftest).collect(*arguments) == [UNIT]


def test_a_suite_in_a_folder_that_pytest_does_not_search_is_collected(project):
    ours = project()
    Path("conformance").rename(".conformance")
    Path("horde-conformance.toml").write_text('suite = [".conformance"]')
    assert ours.collect() == [UNIT, f".{KEY}", f".{DRY}", f".{VALID}"]


def test_a_path_wins_over_the_suite_in_a_variable(project, monkeypatch):
    monkeypatch.setenv("HORDE_CONFORMANCE_SUITE", "builtin:adr")
    assert project().collect("conformance") == [KEY, DRY, VALID]


def test_what_only_the_whole_run_shows_is_a_failed_test(project, keys):
    ours = project("queued-twice")
    Path("conformance/ours.yaml").write_text("cases: [{id: key, clause: chat-served, expect: served}]")
    outcome = ours.run(*ours.front.own, "--junitxml=pytest.xml")
    assert (outcome.code, ours.having("failed")) == (1, [WHOLE_RUN])
    assert "one-job" in xml.parse("pytest.xml").find(".//failure").text
    ours.run(*ours.front.own, "--last-failed")
    assert (ours.having("passed"), ours.having("failed")) == ([UNIT, KEY], [WHOLE_RUN])


def test_the_id_of_the_whole_run_stands_for_every_test(project):
    assert project().collect(WHOLE_RUN) == [UNIT, KEY, DRY, VALID]


def test_a_fixture_that_fails_is_an_error_that_leaves_no_old_verdict(project):
    ours = project()
    assert ours.run().results["verdict"] == "conformant"
    Path("conftest.py").write_text(CONFTEST.replace("return {url!r}", "raise OSError"))
    outcome = ours.run()
    assert (outcome.code, outcome.results, ours.outcomes) == (3, {}, {UNIT: "passed", KEY: "failed"})


def test_flags_that_select_no_case_are_an_error(project):
    assert project().run("--clause=unknown-key", "--skip-clause=unknown-key").code == 2


def test_a_bad_case_file_does_not_hold_up_another_folder(project):
    ours = project()
    Path("conformance/ours.yaml").write_text("cases: [{id: a}]")
    assert (ours.run("tests").code, ours.run().code) == (0, 2)


def test_a_stale_entry_is_a_failed_test(project):
    Path("known.yaml").write_text("known_failures: [{case: key}]")
    ours = project()
    assert (ours.run("--baseline=known.yaml").code, ours.having("failed")) == (1, [WHOLE_RUN])


def test_a_hook_that_skips_unknown_tests_does_not_hide_a_stale_entry(project):
    Path("known.yaml").write_text("known_failures: [{case: key}]")
    ours = project(conftest=SKIPPING_HOOK.replace("== 'key'", "not in ('key', 'horde_front_url')"))
    assert ours.run("--baseline=known.yaml").code == 1


def test_a_run_that_judged_nothing_is_a_failed_test(project):
    ours = project()
    Path("conformance/ours.yaml").write_text("cases: [{id: key, clause: chat-served, expect: served}]")
    assert (ours.run().code, ours.having("failed")) == (3, [WHOLE_RUN])


def test_markers_select_guarantees_and_rules(project):
    ours = project(with_bundled=True)
    guarantees = ours.collect("-m", "guarantee")
    assert {item.get_closest_marker("clause").args[0] for item in ours.items} == set(
        Catalogue([bundled.SUITES]).guarantees
    )
    assert [UNIT, *guarantees] == ours.collect("--guarantees")
    assert [UNIT, *ours.collect("-m", "clause(id='only-ignore')")] == ours.collect("--clause=only-ignore")
    assert ours.collect("-m", "not clause") == [UNIT]


@pytest.mark.parametrize(
    ("arguments", "collected"),
    [
        (["tests/test_unit.py"], [UNIT]),
        (["tests/test_unit.py", "--front-url=http://127.0.0.1:9"], [UNIT]),
        (["tests/test_unit.py", "-p", "xdist.plugin", "-n", "2"], [UNIT]),
        ([UNIT, "--guarantees"], [UNIT]),
        (["tests"], [UNIT]),
        (["conformance"], [KEY, DRY, VALID]),
        (["conformance", "tests"], [UNIT, KEY, DRY, VALID]),
        ([DRY, BUNDLED], [DRY, BUNDLED]),
    ],
)
def test_arguments_collect_only_what_they_name(project, arguments, collected):
    assert project(with_bundled=True).collect(*arguments) == collected


@pytest.mark.parametrize(
    "arguments",
    [
        [],
        ["."],
        ["-o", "testpaths=tests"],
        ["tests/test_unit.py", "--clause=colon-model"],
        ["tests", "conformance", "--guarantees"],
    ],
)
def test_the_whole_project_or_a_flag_brings_the_suite(project, arguments):
    assert {UNIT, BUNDLED} <= set(project(with_bundled=True).collect(*arguments))


def test_a_bundled_file_or_case_can_be_named_and_a_wrong_name_is_refused(project):
    ours = project(with_bundled=True)
    everything = ours.collect()
    for name in ("builtin:adr", "builtin:adr/routes.yaml", "builtin:adr/colon-model.yaml::colon-suffix"):
        of_name = [each for each in everything if each.startswith(tuple(name + end for end in ("/", "::", "[")))]
        assert ours.collect(name) == of_name != []
    assert ours.run("builtin:adr/routes.yaml::nothing").code == pytest.ExitCode.USAGE_ERROR


@pytest.mark.parametrize("name", [DRY, BUNDLED])
def test_an_editor_runs_one_test_by_its_absolute_path(project, name):
    ours = project(with_bundled=True, settings="guarantees = true")
    position = ours.collect().index(name)
    item = ours.items[position]
    assert item.reportinfo()[0].is_file()
    outcome = ours.run(f"--rootdir={ours.root}", f"{item.path}::{item.name}")
    assert (outcome.code, ours.outcomes, list(outcome.cases)) == (0, {name: "passed"}, [item.name])


def test_one_case_may_need_a_rule_from_another_file_of_the_suite(project):
    ours = project()
    Path("conformance/rules.yaml").write_text("clauses: [{id: ours, title: t, rule: r, source: s}]")
    Path("conformance/ours.yaml").write_text(OURS.replace("public-dry-run", "ours"))
    assert (ours.run(DRY).code, ours.outcomes) == (0, {DRY: "passed"})


def test_the_settings_of_the_root_apply_in_a_subfolder(project, monkeypatch):
    ours = project(settings='skip-clause = ["unknown-key"]')
    monkeypatch.chdir("tests")
    assert (ours.collect(), ours.collect("..")) == ([UNIT], [UNIT, DRY, VALID])
    monkeypatch.chdir("../conformance")
    assert (ours.run().code, list(ours.outcomes)) == (0, [DRY, VALID])
    assert list(ours.root.rglob("results.json")) == [ours.root / "reports/results.json"]


def test_a_deselected_case_is_not_sent(project):
    ours = project("unknown-key-ignored", with_bundled=True)
    outcome = ours.run("--deselect", KEY, "--deselect", "builtin:adr")
    assert (outcome.code, list(outcome.cases), "key" in ours.sent) == (0, ["dry", "valid"], False)


def test_last_failed_repeats_bundled_cases_beside_other_tests(project):
    ours = project("dry-run-null", with_bundled=True, settings='clause = ["public-dry-run"]')
    Path("tests/test_unit.py").write_text("def test_unit(): assert False")
    ours.run()
    failed = ours.having("failed")
    outcome = ours.run("--lf")
    assert (outcome.code, list(ours.outcomes)) == (1, failed)
    assert 0 < len(outcome.cases) == len(failed) - 1


def test_a_failed_test_under_x_keeps_every_case_from_being_sent(project):
    ours = project()
    Path("tests/test_unit.py").write_text("def test_unit(): assert False")
    assert (ours.run("-x").code, ours.front.seen) == (1, [])


def test_stepwise_goes_on_from_the_failed_case(project):
    assert project("dry-run-public").run("--stepwise").code != 0
    mended = project()
    outcome = mended.run("--stepwise")
    assert (outcome.code, list(mended.outcomes), "key" in mended.sent) == (0, [DRY, VALID], False)


def test_durations_are_those_of_the_cases(project):
    ours = project(latency=2)
    outcome = ours.run("--durations=0")
    assert ours.durations[DRY] == outcome.cases["dry"]["seconds"] >= 2


def test_cases_run_despite_a_collection_error_only_if_asked(project):
    ours = project()
    Path("tests/test_unit.py").write_text("raise ValueError")
    assert (ours.run().code, ours.front.seen) == (2, [])
    assert (ours.run("--continue-on-collection-errors").code, ours.having("passed")) == (1, [KEY, DRY, VALID])


def test_many_warnings_are_one(project):
    ours = project()
    Path("conformance/ours.yaml").write_text(OURS.replace("expect: refused", "expect: refused, wire: {status: 422}"))
    outcome = ours.run()
    assert (outcome.code, outcome.having("warn"), ours.warnings) == (0, ["key", "dry"], ["WireWarning"])
    assert ours.run("-W", "error::horde_conformance.plugin.WireWarning").code == 1
