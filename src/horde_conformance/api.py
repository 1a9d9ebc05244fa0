"""The Python API."""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import TypedDict, Unpack

from .config.settings import KEY_VARIABLE, SECOND_KEY_VARIABLE, Settings
from .config.sources import ENV_PREFIX, read_settings
from .errors import UsageError
from .results import Results
from .runner.plan import plan
from .runner.session import Session
from .support.signals import deferred_signals
from .support.text import unknown

_Path = str | os.PathLike[str]
_Names = str | Sequence[str]


class Options(TypedDict, total=False):
    """The flags of `horde-conformance run`, with `_` for `-`. `keyword` is `-k`."""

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
    max_rate: float | None
    wait: float
    timeout: float | None
    deadline: float
    seed: int
    examples: int
    strength: int
    header: _Names | Mapping[str, str]
    allow_http: bool
    ca_bundle: _Path | None
    client_cert: _Path | None
    client_key: _Path | None


def run(
    url: str | None = None, *, api_key: str | None = None, second_api_key: str | None = None, **options: Unpack[Options]
) -> Results:
    """Check the front at `url`, and return the results. It prints nothing, and writes reports only with `out`.

    The keys default to HORDE_API_KEY and HORDE_SECOND_API_KEY. No HORDE_CONFORMANCE_ variable is read, and a settings
    file only with `config` or `profile`. It blocks, and may be called inside a running event loop.

    In the main thread, SIGINT, SIGTERM and SIGHUP end the run, and have their usual effect once it has cleaned up.
    In any other thread a signal can end the process first, and own workers then stay online for five minutes.

    Raises UsageError before anything is sent, and ReportError if `out` or the baseline cannot be written afterwards.
    """
    settings = _settings(url, options, _environment(api_key, second_api_key))
    session = Session(plan(settings))
    with deferred_signals(on_signal=session.interrupt_by_signal):
        results = _run_to_end(session)
    if session.write_error:
        raise session.write_error
    return results


def _run_to_end(session: Session) -> Results:
    """Run `session`. Whatever breaks off the wait, such as a test's timeout, is raised once the run has cleaned up."""
    session.start()
    try:
        return session.finish()
    except BaseException:
        session.interrupt("the run was interrupted")
        session.finish()  # Own workers are retired, and jobs cancelled.
        raise


def _environment(api_key: str | None, second_api_key: str | None) -> dict[str, str]:
    """Return the process's environment without our settings' variables, and with the keys that the caller passed."""
    environ = {name: value for name, value in os.environ.items() if not name.startswith(ENV_PREFIX)}
    if api_key is not None:
        environ[KEY_VARIABLE] = _checked_key("api_key", api_key)
    if second_api_key is not None:
        environ[SECOND_KEY_VARIABLE] = _checked_key("second_api_key", second_api_key)
    return environ


def _checked_key(keyword: str, key: object) -> str:
    if not isinstance(key, str):
        raise UsageError(f"{keyword}: give the key as a str, not as {type(key).__name__}")
    if not key.strip():
        raise UsageError(f"{keyword} is empty (a missing CI secret?); leave it out to run without that key")
    return key


def _settings(url: str | None, options: Options, environ: Mapping[str, str]) -> Settings:
    """Read the settings of a call. Unlike the command's, they have no output folder unless one is named."""
    for name in options:
        _check_name("keyword", name, Options.__annotations__)
    settings = read_settings({"url": url, **options}, environ, find_file=False, are_keywords=True)
    if "out" in settings.model_fields_set:
        return settings
    if settings.last_failed:
        raise UsageError("last_failed needs out")
    return settings.model_copy(update={"out": None})


def _check_name(kind: str, name: str, known: Collection[str]) -> None:
    if name not in known:
        raise UsageError(unknown(kind, name, known))


@dataclass(frozen=True)
class ReferenceFront:
    """Where the reference front listens, and the keys of a trusted and an untrusted account of it."""

    url: str
    native_url: str
    api_key: str = "reference-trusted"
    second_api_key: str = "reference-untrusted"


@contextmanager
def reference_front(
    fault: _Names | None = None,
    *,
    condition: str | None = None,
    empty: bool = False,
    limits: bool = False,
    latency: float = 0,
    port: int = 0,
    native_port: int = 0,
) -> Iterator[ReferenceFront]:
    """Serve the reference front on 127.0.0.1 until the block ends.

    The keywords are the flags of `serve`. `fault` is one name, or a list of names whose faults are combined.
    """
    # These are imported here because `run` has no use for a web server.
    from .reference.conditions import CONDITIONS
    from .reference.deployment import Deployment
    from .reference.faults import UnknownFault, find_fault

    fault_names = [fault] if isinstance(fault, str) else fault or []
    overrides: list[type] = []
    for name in fault_names:
        try:
            overrides += find_fault(name).overrides
        except UnknownFault as error:
            raise UsageError(unknown(error.kind, error.name, error.known)) from None
    if condition is not None:
        _check_name("condition", condition, CONDITIONS)
        overrides.append(CONDITIONS[condition].override)
    deployment = Deployment(*overrides, empty=empty, limits=limits, latency=latency)
    with ExitStack() as stack:
        try:
            url, native_url = stack.enter_context(deployment.running(port, native_port))
        except (OSError, OverflowError) as error:
            raise UsageError(f"cannot listen: {error}") from None
        yield ReferenceFront(url, native_url)
