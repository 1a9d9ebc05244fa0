"""The docs, the schema and the layout say what the code does."""

import ast
import json
import re

import jsonschema_rs
import pytest
from harness import ROOT, suite

from horde_conformance import bundled
from horde_conformance.cases.loader import Suite, case_files
from horde_conformance.cases.placeholders import DISCOVERED
from horde_conformance.reference.faults import FAULTS
from horde_conformance.settings import flag, options
from horde_conformance.yamlfile import YamlFile

PACKAGE = ROOT / "src/horde_conformance"
PAGES = {path.name: path.read_text(encoding="utf-8") for path in (ROOT / "docs").glob("*.md")}
EXAMPLES = re.findall(r"```yaml\n(.*?)```", PAGES["cases.md"], re.DOTALL)


@pytest.mark.parametrize("number", range(len(EXAMPLES)))
def test_each_example_passes(cli, number):
    outcome = cli("demo", *suite(EXAMPLES[number]))
    assert outcome.code == 0
    assert outcome.having("pass") == list(outcome.cases)


def test_the_docs_name_every_option_and_value_and_the_true_counts():
    assert [name for name, _ in options() if f"`{flag(name)}" not in PAGES["staging.md"]] == []
    assert [name for name in DISCOVERED if f"`${name}`" not in PAGES["cases.md"]] == []
    clauses = Suite([bundled.SUITES]).clauses.values()
    hidden = sum(bool(clause.unobservable) for clause in clauses)
    assert f"{len(clauses) - hidden} testable clauses, and {hidden} that" in PAGES["architecture.md"]
    assert f"{len(FAULTS)} named faults" in PAGES["architecture.md"]


@pytest.mark.parametrize("page", ["README.md", *sorted(f"docs/{name}" for name in PAGES)])
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https:)([^)#]+)", (ROOT / page).read_text(encoding="utf-8"))
    assert [target for target in targets if not ((ROOT / page).parent / target).exists()] == []


def test_the_schema_is_current_and_fits_the_suites(cli):
    schema = json.loads((bundled.FIXTURES / "case.schema.json").read_text())
    assert schema == json.loads(cli("schema").text), "run: horde-conformance schema > fixtures/case.schema.json"
    validator = jsonschema_rs.validator_for(schema)
    for path in case_files([bundled.SUITES]):
        validator.validate(YamlFile(path).data)
    assert not validator.is_valid({"cases": [{"id": "a", "clause": "b", "expect": "refuse"}]})


def imports(path):
    """The parts of the package, and the libraries, that a module imports."""
    here = path.relative_to(PACKAGE).parts[:-1]
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            above = here[: len(here) - node.level + 1] if node.level else ()
            yield [*above, *(node.module or node.names[0].name).split(".")][0]


@pytest.mark.parametrize(
    ("part", "forbidden"),
    [
        ("cases", {"engine", "report", "reference", "session", "httpx", "pytest"}),
        ("engine", {"report", "reference", "session", "pytest"}),
        ("report", {"engine", "cases", "reference", "session", "pytest"}),
        ("reference", {path.stem for path in PACKAGE.iterdir()} - {"reference"}),
    ],
)
def test_imports_run_one_way(part, forbidden):
    used = {name for path in (PACKAGE / part).rglob("*.py") for name in imports(path)}
    assert part in used
    assert not used & forbidden


def test_one_module_speaks_http():
    assert [path.name for path in PACKAGE.rglob("*.py") if "httpx" in imports(path)] == ["transport.py"]
