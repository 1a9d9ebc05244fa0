"""The Python API."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import TypedDict, Unpack

from .config.settings import KEY_VARIABLE, SECOND_KEY_VARIABLE
from .config.sources import ENV_PREFIX, read_settings
from .errors import UsageError
from .plan import plan
from .results import Results
from .session import Session
from .text import unknown

_Path = str | os.PathLike[str]
_Names = str | Sequence[str]


class Options(TypedDict, total=False):
    """The options of `horde-conformance run`, with `_` for `-`. `keyword` is `-k`."""

    config: _Path | None
    profile: str | None
    out: _Path | None
    model: str | None
    native_url: str | None
    own_workers: bool
    spend: bool
    heavy: bool
    max_jobs: int | None
    suite: _Path | Sequence[_Path]
    guarantees: bool
    clause: _Names
    skip_clause: _Names
    require_clause: _Names
    without_option: _Names
    deployment: _Names | Mapping[str, int]
    keyword: str
    last_failed: bool
    exit_first: bool
    strict: bool
    baseline: _Path | None
    update_baseline: bool
    concurrency: int
    rate: float
    timeout: float | None
    deadline: float
    seed: int
    examples: int
    header: _Names | Mapping[str, str]
    allow_http: bool
    ca_bundle: _Path | None
    client_cert: _Path | None
    client_key: _Path | None


def run(
    url: str | None = None, *, api_key: str | None = None, second_api_key: str | None = None, **options: Unpack[Options]
) -> Results:
    """Check the front at `url`, and give the results. It prints nothing, and writes reports only with `out`.

    The keys default to HORDE_API_KEY and HORDE_SECOND_API_KEY. No HORDE_CONFORMANCE_ variable is read, and a settings
    file only with `config` or `profile`. It blocks, and may be called inside a running event loop.

    Raises UsageError before anything is sent, and ReportError if `out` or the baseline cannot be written afterwards.
    """
    for name in options.keys() - Options.__annotations__.keys():
        raise UsageError(unknown("option", name, Options.__annotations__))
    keys = {KEY_VARIABLE: api_key, SECOND_KEY_VARIABLE: second_api_key}
    environ = {name: value for name, value in os.environ.items() if not name.startswith(ENV_PREFIX)}
    environ |= {name: key for name, key in keys.items() if key is not None}
    settings = read_settings({"url": url, **options}, environ, find_file=False)
    if "out" not in settings.model_fields_set:
        if settings.last_failed:
            raise UsageError("last_failed needs out")
        settings = settings.model_copy(update={"out": None})
    session = Session(plan(settings))
    session.start()
    try:
        results = session.finish()
    except KeyboardInterrupt:
        session.interrupt("the run was interrupted")
        session.finish()  # Own workers are retired, and jobs cancelled.
        raise
    if session.write_error:
        raise session.write_error
    return results


@dataclass(frozen=True)
class ReferenceFront:
    """Where the reference front listens, and the keys of a trusted and an untrusted account of it."""

    url: str
    native_url: str
    api_key: str = "reference-trusted"
    second_api_key: str = "reference-untrusted"


@contextmanager
def reference_front(
    fault: str | None = None,
    *,
    condition: str | None = None,
    empty: bool = False,
    limits: bool = False,
    latency: float = 0,
    port: int = 0,
    native_port: int = 0,
) -> Iterator[ReferenceFront]:
    """Serve the reference front on 127.0.0.1 until the block ends. The keywords are the options of `serve`."""
    from .reference.conditions import CONDITIONS  # `run` has no use for a web server.
    from .reference.deployment import Deployment
    from .reference.faults import FAULTS

    for kind, name, known in (("fault", fault, FAULTS), ("condition", condition, CONDITIONS)):
        if name is not None and name not in known:
            raise UsageError(unknown(kind, name, known))
    overrides = [*(FAULTS[fault].overrides if fault else ()), *([CONDITIONS[condition].override] if condition else [])]
    with ExitStack() as stack:
        try:
            urls = stack.enter_context(
                Deployment(*overrides, empty=empty, limits=limits, latency=latency).running(port, native_port)
            )
        except (OSError, OverflowError) as error:
            raise UsageError(f"cannot listen: {error}") from None
        yield ReferenceFront(*urls)
