"""Where the bundled suites and fixtures are: inside an installed package, or at the top of a checkout."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]
ROOT = _PACKAGE if (_PACKAGE / "fixtures").is_dir() else _PACKAGE.parents[1]
SUITES = ROOT / "suites"
FIXTURES = ROOT / "fixtures"
