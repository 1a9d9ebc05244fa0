"""The docs and the schema say what the code does."""

import json
import re

import jsonschema_rs
import pytest

from horde_conformance.cases.models import OBSERVED
from horde_conformance.cases.suites import bundled_folders, case_files
from horde_conformance.cases.values import DISCOVERED
from horde_conformance.cli.commands import COMMANDS
from horde_conformance.support import bundled
from horde_conformance.support.yamlfile import YamlFile

from support.harness import ROOT, suite

PAGES = {path.name: path.read_text(encoding="utf-8") for path in (ROOT / "docs").glob("*.md")}
MANUAL = [(ROOT / "README.md").read_text(encoding="utf-8")]
MANUAL += [text for name, text in PAGES.items() if name != "architecture.md"]
EXAMPLES = re.findall(
    r"```yaml\n(.*?)```", PAGES["cases.md"] + PAGES["own-workers.md"] + PAGES["exploring.md"], re.DOTALL
)
ADDED_RULE, AMENDED_RULE, DECLARED_OPTIONS = re.findall(r"```yaml\n(.*?)```", PAGES["contract.md"], re.DOTALL)


@pytest.mark.parametrize("number", range(len(EXAMPLES)))
def test_each_example_passes(cli, network, number):
    outcome = cli("demo", "--own-workers", "--heavy", *suite(EXAMPLES[number]))
    assert outcome.code == 0
    assert outcome.having("pass") == list(outcome.cases)


@pytest.mark.parametrize(
    ("number", "faults"), [(0, ["lists-with-tools"]), (1, ["colon-streamed", "dry-run-with-tools"])]
)
def test_each_example_of_a_baseline_excuses_its_bugs(start, run, tmp_path, number, faults):
    (tmp_path / "known.yaml").write_text(re.findall(r"```yaml\n(.*?)```", PAGES["baselines.md"], re.DOTALL)[number])
    outcome = run(start(*faults).url, "--guarantees", "--baseline", "known.yaml")
    assert (outcome.code, outcome.results["verdict"]) == (0, "nonconformant")


@pytest.mark.parametrize(("faults", "code"), [(["colon-suffix-stripped"], 0), ([], 1)])
def test_the_examples_of_a_contract_gate_a_front(start, run, faults, code):
    ours = [*suite(ADDED_RULE, "added.yaml"), *suite(AMENDED_RULE, "amended.yaml")]
    outcome = run(start(*faults).url, "--guarantees", "--suite", "builtin:adr", *ours, "--skip-clause", "colon-model")
    assert (outcome.code, outcome.clauses["health"], "model-variants" in outcome.clauses) == (code, "pass", True)


def test_the_examples_can_be_loaded_beside_the_bundled_suites(cli):
    examples = [*EXAMPLES, ADDED_RULE, AMENDED_RULE, DECLARED_OPTIONS]
    arguments = [word for number, text in enumerate(examples) for word in suite(text, f"example-{number}.yaml")]
    assert cli("list", "--suite", "builtin:adr", "--suite", "builtin:front", *arguments).code == 0


def test_the_python_example_runs(network):
    [example] = re.findall(
        r"```python\n(from horde_conformance import reference_front.*?)```", PAGES["python.md"], re.DOTALL
    )
    exec(example, names := {})
    assert "only-with-ignore" in names["failed"]


def test_the_schema_names_every_part_of_a_result_and_every_value():
    schema = (bundled.FIXTURES / "case.schema.json").read_text()
    assert [name for name in (*OBSERVED, *(f"${name}" for name in DISCOVERED)) if f"`{name}`" not in schema] == []


def test_every_flag_in_the_manual_exists(cli):
    ours = "".join(cli(command, "--help").text for command in COMMANDS)
    of_pytest = {
        "--front-url",
        "--front-timeout",
        "--front-profile",
        "--debug",
        "--deselect",
        "--maxfail",
        "--stepwise",
    }
    of_example_front = {"--backend"}
    named = set(re.findall(r"(?<![\w-])--[a-z][\w-]+", "".join(MANUAL)))
    assert named - set(re.findall(r"--[\w-]+", ours)) == of_pytest | of_example_front


def test_the_manual_stays_short():
    assert sum(len(page.split()) for page in MANUAL) <= 12_000


def modules_with(pattern):
    package = ROOT / "src/horde_conformance"
    return [path.relative_to(package) for path in package.rglob("*.py") if re.search(pattern, path.read_text())]


@pytest.mark.parametrize(
    ("pattern", "owners"),
    [
        (r"case\.(generator|explore)\b", {"search", "cases"}),
        (r"import .*\b(COLON_ID|KUDOS_CAP|ABSENT_MODEL|Guard)\b", {"front"}),
    ],
)
def test_only_its_owner_knows_the_kinds_of_case_and_the_job_guards(pattern, owners):
    assert {path.parts[0] for path in modules_with(pattern)} == owners


def test_no_private_module_of_another_package_is_imported():
    assert modules_with(r"(?m)^\s*(from|import) (_[a-z]|[a-z][\w.]*\._)") == []


@pytest.mark.parametrize("page", ["README.md", "CHANGELOG.md", *sorted(f"docs/{name}" for name in PAGES)])
def test_links_lead_somewhere(page):
    for target, heading in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", (ROOT / page).read_text(encoding="utf-8")):
        path = (ROOT / page).parent / target if target else ROOT / page
        assert path.exists()
        assert not heading or re.search(
            rf"(?mi)^#+ {heading.replace('-', '[- ,`]+')}$", path.read_text(encoding="utf-8")
        )


def test_the_schema_is_current_and_fits_the_suites(cli):
    schema = json.loads((bundled.FIXTURES / "case.schema.json").read_text())
    assert schema == json.loads(cli("schema").text), "run: horde-conformance schema > fixtures/case.schema.json"
    validator = jsonschema_rs.validator_for(schema)
    for path in [path for name in bundled_folders() for path in case_files(name)]:
        validator.validate(YamlFile(path).data)
    assert not validator.is_valid({"cases": [{"id": "a", "clause": "b", "expect": "refuse"}]})
