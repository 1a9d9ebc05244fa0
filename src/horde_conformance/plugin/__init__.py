"""The pytest plugin: each case is an item. The engine sends ahead, and an item waits for its own result."""

from collections.abc import Iterator

import pytest

from ..api import ReferenceFront, reference_front
from .collection import Collection
from .configuration import add_options, configure, refuse_xdist
from .execution import Execution
from .outcomes import WireWarning

__all__ = ["WireWarning", "horde_reference_front"]


@pytest.fixture
def horde_reference_front(request: pytest.FixtureRequest) -> Iterator[ReferenceFront]:
    """Serve the reference front. An indirect parameter names a fault, or holds the keywords of `reference_front`."""
    parameter = getattr(request, "param", None)
    keywords = parameter if isinstance(parameter, dict) else {"fault": parameter}
    with reference_front(**keywords) as front:
        yield front


def pytest_addoption(parser: pytest.Parser, pluginmanager: pytest.PytestPluginManager) -> None:
    add_options(parser, pluginmanager)


def pytest_configure(config: pytest.Config) -> None:
    """Register the hooks that collect and run cases, unless this session has neither a front nor case files."""
    settings = configure(config)
    if not settings.url and not settings.suite:
        return
    if settings.url:
        refuse_xdist(config)
    execution = Execution(config, settings)
    config.pluginmanager.register(execution)
    config.pluginmanager.register(Collection(execution))
