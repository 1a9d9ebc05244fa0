"""The pytest plugin: each case is a test.

pytest decides which cases are sent. They share one pace and one job budget, so they are sent by one run, in a thread.
The first case's test starts that run, and each test waits for its own result.
"""

from collections.abc import Iterator

import pytest

from ..api import ReferenceFront, reference_front
from ..config.settings import Settings
from .arguments import Arguments
from .collection import Collection
from .configuration import add_flags, initial_settings
from .execution import Execution
from .front_url import FrontUrlOverride, _session_wide_horde_front_url
from .outcomes import WireWarning
from .preparation import NO_URL, Preparation

__all__ = ["WireWarning", "_session_wide_horde_front_url", "horde_front_url", "horde_reference_front"]

_SETTINGS = pytest.StashKey[Settings]()


@pytest.fixture(scope="session")
def horde_front_url(pytestconfig: pytest.Config) -> str:
    """The URL of the front to check. Override it in a conftest.py to start a front: the run then begins after it."""
    return pytestconfig.stash[_SETTINGS].url or pytest.skip(NO_URL)


@pytest.fixture
def horde_reference_front(request: pytest.FixtureRequest) -> Iterator[ReferenceFront]:
    """Serve the reference front. An indirect parameter names a fault, or holds the keywords of `reference_front`."""
    parameter = getattr(request, "param", None)
    keywords = parameter if isinstance(parameter, dict) else {"fault": parameter}
    with reference_front(**keywords) as front:
        yield front


def pytest_addoption(parser: pytest.Parser, pluginmanager: pytest.PytestPluginManager) -> None:
    add_flags(parser, pluginmanager)


def pytest_configure(config: pytest.Config) -> None:
    """Register the hooks that collect and run cases. They do nothing in a session without a front or case files."""
    config.addinivalue_line("markers", "clause(id): a horde-conformance case, with the id of its rule")
    config.addinivalue_line("markers", "guarantee: a horde-conformance case whose rule is a guarantee")
    settings = initial_settings(config)
    arguments = Arguments(config, settings)
    config.args = arguments.for_pytest
    config.stash[_SETTINGS] = settings
    override = FrontUrlOverride(default_fixture=horde_front_url)
    preparation = Preparation(config, settings.model_copy(update={"suite": arguments.suite}), override)
    execution = Execution(config, preparation, override)
    collection = Collection(config, arguments, override, preparation, execution.run_case)
    for hooks in (override, preparation, execution, collection):
        config.pluginmanager.register(hooks)
