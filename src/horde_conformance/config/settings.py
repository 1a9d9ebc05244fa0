"""The settings of a run, defined once for the command, pytest and the environment."""

import re
from collections.abc import Iterator
from enum import Flag, auto
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationInfo, field_validator, model_validator

from ..cases.field_types import as_list
from ..contract.endpoints import ANONYMOUS_KEY

KEY_VARIABLE = "HORDE_API_KEY"
SECOND_KEY_VARIABLE = "HORDE_SECOND_API_KEY"
SHORT_FLAGS = {"verbose": "-v", "exit_first": "-x"}

_HEADER = re.compile(r"([\w!#$%&'*+.^`|~-]+):[ \t]*([ -~]+)", re.ASCII)
_HOST = re.compile(r"([\w-]{1,63}(\.[\w-]{1,63})*\.?|\[[0-9a-fA-F:]+\])(:\d{1,5})?", re.ASCII)
_API_PATH = re.compile(r"(?<!/)/v1(/chat/completions|/models)?$")  # Not the host of http://v1.


def _base_url(text: str) -> str:
    """Check a URL, and return it without a closing slash. No message repeats the URL: it may hold a password."""
    text = text.strip()
    if not re.match(r"https?://", text, re.IGNORECASE):
        raise ValueError("the URL needs a scheme: start it with https:// or http://")
    if "@" in text:
        raise ValueError("the URL holds a user name or password; send credentials with --header")
    if re.search(r"[?#\s\x00-\x1f\x7f]", text):
        raise ValueError("the URL must have no query, fragment or space")
    if not _has_valid_host_and_port(text):
        raise ValueError("the URL has no valid host and port")
    return urlsplit(text).geturl().rstrip("/")


def _has_valid_host_and_port(url: str) -> bool:
    try:
        parts = urlsplit(url)
        encoded_host = (parts.hostname or "").encode("idna")
        return bool(encoded_host) and parts.port != 0
    except ValueError:
        return False


def _front_url(text: str) -> str:
    """Return the front's base URL, whether the user typed that or the URL of one of its routes."""
    if not text:
        return ""
    return _API_PATH.sub("", _base_url(text))


def same_front(url: object, other: object) -> bool:
    """Return whether two URLs, as users type them, name one front. A value that is no valid URL names none."""
    try:
        return _address(str(url)) == _address(str(other))
    except ValueError:
        return False


def _address(url: str) -> tuple[object, ...]:
    parts = urlsplit(_front_url(url))
    default_port = 443 if parts.scheme == "https" else 80
    return parts.scheme, parts.hostname, parts.port or default_port, parts.path


def _native_url(text: str) -> str:
    url = _base_url(text).removesuffix("/v2")
    if not urlsplit(url).path.endswith("/api"):
        raise ValueError("the native URL must end in /api")
    return url


def _model(text: str) -> str:
    if ":" in text or not text:
        raise ValueError("give a model id without a colon: a front refuses the others")
    return text


def _header(text: str) -> str:
    """Check a header line, and return it as 'Name: value'."""
    match = _HEADER.fullmatch(text.strip())
    if not match:
        raise ValueError("write a header as 'Name: value', in ASCII, on one line and with a value")
    name, value = match.groups()
    if name.lower() in ("content-length", "transfer-encoding"):
        raise ValueError(f"{name} is set for each request")
    if name.lower() == "host" and not _HOST.fullmatch(value):
        raise ValueError("write Host as a name with an optional port, such as 'Host: chat.example.org'")
    return f"{name}: {value}"


def _deployment_limit(text: str) -> str:
    """Check a value of --deployment, and return it as 'some_name=123'."""
    assignment = text.replace(" ", "").replace("-", "_")
    if not re.fullmatch(r"\w+=\d{1,8}", assignment, re.ASCII):
        raise ValueError("write a setting as NAME=NUMBER")
    return assignment


class Use(Flag):
    """What is true of a flag, beyond that `run` takes it."""

    NOTHING_MORE = 0
    LIST = auto()  # The `list` command takes it.
    WORKERS = auto()  # The `workers` command takes it.
    AGAIN = auto()  # It decides what is sent, so the command that shows a failure again repeats it.
    REAL_FRONT = auto()  # It is for reaching a real front, so `demo` lacks it.
    ONE_FRONT = auto()  # If it is stated beside a URL, a run against another URL ignores it.
    PATH = auto()  # In a settings file, it is relative to that file.
    COLLECTION = auto()  # It decides which cases pytest collects, so a fixture comes too late to change it.
    PYTESTS_OWN = auto()  # pytest has a flag for it already.


def _option(default: Any, metavar: str | None, description: str, use: Use = Use.NOTHING_MORE, **limits: Any) -> Any:
    """Declare a field that is a flag with a value. The field's title carries the metavar for --help."""
    return Field(default, title=metavar, description=description, json_schema_extra={"use": use.value}, **limits)


def _switch(description: str, use: Use = Use.NOTHING_MORE) -> Any:
    """Declare a field that is a flag without a value, and off by default."""
    return _option(False, None, description, use)


class Settings(BaseModel):
    """The settings of one run.

    Each field with a description is a flag (`--field-name`), a variable and a key of the settings file. The
    description is the flag's reference in --help, so it gives the meaning and the default.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, hide_input_in_errors=True)

    url: Annotated[str, AfterValidator(_front_url)] = ""
    key: str | None = Field(None, repr=False)
    second_key: str | None = Field(None, repr=False)
    keyword: str = ""
    settings_file: Path | None = None  # The one that was read.
    ignored_places: tuple[str, ...] = ()  # Where settings were stated that belong to another front.
    headers_are_from_file: bool = False
    header_secrets: tuple[str, ...] = Field((), repr=False)  # What the file's headers took from the environment.
    reference: str | None = None  # Describes the embedded front, when that is the target.
    serve_again: str = ""  # The command that starts the embedded front again.
    demo_command: str = ""  # The command that checks it again.

    config: Path | None = _option(
        None,
        "FILE",
        "the settings file (default: horde-conformance.toml, or else [tool.horde-conformance] in pyproject.toml)",
        Use.LIST | Use.WORKERS | Use.AGAIN,
    )
    profile: str | None = _option(
        None, "NAME", "also use the table [profiles.NAME] of the settings file", Use.LIST | Use.WORKERS | Use.AGAIN
    )
    out: Path | None = _option(Path("reports"), "DIR", "the folder for the reports (default: reports)", Use.PATH)
    model: Annotated[str, AfterValidator(_model)] | None = _option(
        None, "ID", "the model to test with (default: the listed model with most workers and no colon)", Use.AGAIN
    )
    native_url: Annotated[str, AfterValidator(_native_url)] | None = _option(
        None,
        "URL",
        "the backend's native API, ending in /api; a run then checks that too",
        Use.LIST | Use.WORKERS | Use.REAL_FRONT | Use.ONE_FRONT,
    )
    own_workers: bool = _switch(
        "run our own scripted workers, and test with their model; needs --native-url, and implies --spend",
        Use.LIST | Use.AGAIN,
    )
    spend: bool = _switch("also run the cases that need a real reply", Use.LIST | Use.AGAIN)
    heavy: bool = _switch(
        "also send bodies of up to 36 MiB, and bursts that fill the rate limits", Use.LIST | Use.AGAIN
    )
    max_jobs: int | None = _option(
        None,
        "N",
        "the most jobs that the run may create (default: 30; with --own-workers, enough for the selected cases)",
        Use.LIST | Use.AGAIN,
        ge=0,
    )
    suite: tuple[str, ...] = _option(
        (),
        "PATH",
        "a case file, a folder, builtin:adr or builtin:front (default: builtin:adr)",
        Use.LIST | Use.AGAIN | Use.PATH | Use.COLLECTION,
    )
    guarantees: bool = _switch(
        "check every loaded rule that is marked as a guarantee, and no other unless --clause adds it; "
        "the run is inconclusive if one of them could not be checked at all",
        Use.LIST | Use.COLLECTION,
    )
    clause: tuple[str, ...] = _option((), "ID", "check only this rule, or these: a,b", Use.LIST | Use.COLLECTION)
    skip_clause: tuple[str, ...] = _option((), "ID", "leave this rule out, or these: a,b", Use.LIST | Use.COLLECTION)
    require_clause: tuple[str, ...] = _option(
        (), "ID", "the run is inconclusive unless a case ran that could show this rule broken"
    )
    without_option: tuple[str, ...] = _option(
        (), "NAME", "the front lacks this option of the horde object", Use.LIST | Use.AGAIN | Use.COLLECTION
    )
    deployment: tuple[Annotated[str, AfterValidator(_deployment_limit)], ...] = _option(
        (),
        "NAME=N",
        "a limit that the deployment has changed (defaults: max_messages=1024, max_text_bytes=1048576, "
        "max_body_bytes=37748736, open_requests=5, requests_per_second=2)",
        Use.AGAIN | Use.COLLECTION,
    )
    last_failed: bool = _switch(
        "repeat the cases that failed or were not judged in the last run in --out, with that run's settings",
        Use.PYTESTS_OWN,
    )
    exit_first: bool = _switch("stop at the first failed case that the baseline does not excuse", Use.PYTESTS_OWN)
    verbose: bool = _switch(
        "show every rule and case; a run adds their requests and answers, and each difference from AI Horde's own",
        Use.LIST | Use.PYTESTS_OWN,
    )
    strict: bool = _switch("warnings fail the run", Use.AGAIN | Use.PYTESTS_OWN)
    baseline: Path | None = _option(
        None, "FILE", "a file of known bugs that do not fail the run, or builtin:upstream for AI Horde's own", Use.PATH
    )
    update_baseline: bool = _switch(
        "add this run's new bugs to the baseline, and remove the fixed ones; only on the command line"
    )
    concurrency: int = _option(4, "N", "requests that are open at once (default: 4)", Use.AGAIN, ge=1, le=256)
    rate: float = _option(
        1.4,
        "N",
        "requests a second that reach the backend; 0 means no limit (default: 1.4)",
        Use.LIST | Use.AGAIN,
        ge=0,
    )
    max_rate: float | None = _option(
        None,
        "N",
        "requests a second of any kind, workers' polls included; 0 means no limit (default: 0)",
        Use.LIST | Use.WORKERS | Use.AGAIN,
        ge=0,
    )
    wait: float = _option(0, "S", "seconds to wait for a front that is still starting (default: 0)", ge=0)
    timeout: float | None = _option(
        None,
        "S",
        "seconds for one request (default: 30; 330 if it waits for a worker, or 630 if that is streamed)",
        Use.WORKERS | Use.AGAIN,
        gt=0,
    )
    deadline: float = _option(1800, "S", "seconds for the whole run (default: 1800)", gt=0)
    seed: int = _option(20, "N", "the seed of the generated and explored cases (default: 20)", Use.AGAIN)
    examples: int = _option(
        10,
        "N",
        "random examples for each generated case; 0 turns generated cases and exploring off (default: 10)",
        Use.LIST | Use.AGAIN,
        ge=0,
        le=10_000,
    )
    strength: int = _option(
        2,
        "N",
        "explore every combination of so many request fields, from 1 to 3 (default: 2)",
        Use.LIST | Use.AGAIN,
        ge=1,
        le=3,
    )
    header: tuple[Annotated[str, AfterValidator(_header)], ...] = _option(
        (),
        "'NAME: VALUE'",
        "a header for every request, masked in the output; Host also sets the TLS name",
        Use.WORKERS | Use.REAL_FRONT | Use.ONE_FRONT,
        repr=False,
    )
    allow_http: bool = _switch(
        "let a key or a header go over plain HTTP to a host that is not loopback",
        Use.WORKERS | Use.AGAIN | Use.REAL_FRONT | Use.ONE_FRONT,
    )
    ca_bundle: Path | None = _option(
        None,
        "FILE",
        "PEM certificates of a private CA, which is trusted as well as the public ones",
        Use.WORKERS | Use.AGAIN | Use.REAL_FRONT | Use.PATH,
    )
    client_cert: Path | None = _option(
        None,
        "FILE",
        "a client certificate, as PEM, for a gateway that wants one",
        Use.WORKERS | Use.AGAIN | Use.REAL_FRONT | Use.ONE_FRONT | Use.PATH,
    )
    client_key: Path | None = _option(
        None,
        "FILE",
        "the key of --client-cert, as unencrypted PEM (default: in the same file)",
        Use.WORKERS | Use.AGAIN | Use.REAL_FRONT | Use.ONE_FRONT | Use.PATH,
    )

    @field_validator("*", mode="before")
    @classmethod
    def _refuse_boolean_for_a_value(cls, value: Any, info: ValidationInfo) -> Any:
        """pydantic would take true for the number 1."""
        is_switch = cls.model_fields[str(info.field_name)].default is False
        if isinstance(value, bool) and not is_switch:
            raise ValueError("it takes a value, not true or false")
        return value

    @field_validator("*", mode="before")
    @classmethod
    def _refuse_nul(cls, value: Any) -> Any:
        """No path can have that character, and opening one would end in a traceback."""
        if any(isinstance(item, str) and "\0" in item for item in as_list(value)):
            raise ValueError("it holds a NUL character")
        return value

    @field_validator("out", "baseline")
    @classmethod
    def _refuse_unusable_path(cls, path: Path | None) -> Path | None:
        try:
            if path:
                path.exists()
        except OSError as error:  # Such as a name that is too long.
            raise ValueError(error.strerror) from None
        return path

    @model_validator(mode="after")
    def _check_combinations(self) -> Self:
        if self.update_baseline and not self.baseline:
            raise ValueError("--update-baseline needs --baseline FILE")
        if self.client_key and not self.client_cert:
            raise ValueError("--client-key needs --client-cert FILE")
        if self.last_failed and not self.out:
            raise ValueError("--last-failed needs --out DIR")
        if self.own_workers:
            self._check_own_workers()
        return self

    def _check_own_workers(self) -> None:
        """Check what own workers need. Without a URL, as in `demo` and `list`, they need no native URL and no key."""
        if self.url and not self.native_url:
            raise ValueError("--own-workers needs --native-url URL")
        if self.model:
            raise ValueError("--own-workers brings its own model: drop --model")
        if self.url and self.is_anonymous:
            raise ValueError(
                f"--own-workers needs a registered key in {KEY_VARIABLE}: the anonymous key cannot run a worker"
            )

    @property
    def is_anonymous(self) -> bool:
        """Whether there is no key, or one of the keys is the anonymous one."""
        return not self.key or ANONYMOUS_KEY in (self.key, self.second_key)

    @property
    def headers(self) -> dict[str, str]:
        return dict(header.split(": ", 1) for header in self.header)

    @property
    def host(self) -> str | None:
        """The value of --header Host, which names the front where its URL has only an address."""
        return next((value for name, value in self.headers.items() if name.lower() == "host"), None)

    @property
    def tls_name(self) -> str | None:
        """The name that the front's certificate must have, if that is not the URL's."""
        return urlsplit(f"//{self.host}").hostname if self.host else None

    @property
    def secret_headers(self) -> dict[str, str]:
        """The headers that may carry a credential, which are all but Host."""
        return {name: value for name, value in self.headers.items() if name.lower() != "host"}

    @property
    def deployment_limits(self) -> dict[str, int]:
        """The numbers that --deployment sets, by name."""
        assignments = [assignment.split("=") for assignment in self.deployment]
        return {name: int(number) for name, number in assignments}

    @property
    def keys(self) -> dict[str, str]:
        """The API keys that are set, by the names of their variables."""
        by_variable = {KEY_VARIABLE: self.key, SECOND_KEY_VARIABLE: self.second_key}
        return {variable: key for variable, key in by_variable.items() if key}

    @property
    def secret_keys(self) -> list[str]:
        return [key for key in self.keys.values() if key != ANONYMOUS_KEY]

    @property
    def urls(self) -> list[str]:
        return [url for url in (self.url, self.native_url) if url]


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


@cache
def names_with(use: Use) -> tuple[str, ...]:
    extras = {name: field.json_schema_extra for name, field in Settings.model_fields.items()}
    return tuple(name for name, extra in extras.items() if isinstance(extra, dict) and use in Use(extra["use"]))


def is_repeatable(name: str) -> bool:
    """Return whether the setting `name` holds a list, so that its flag may be given several times."""
    return bool(Settings.model_fields[name].default == ())


def options() -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield each flag's field name, and the arguments that argparse and pytest need for it."""
    for name, field in Settings.model_fields.items():
        if not field.description:
            continue
        if is_repeatable(name):
            yield name, {"action": "append", "metavar": field.title, "help": f"{field.description}; repeatable"}
        elif field.default is False:
            # An absent switch gives None, not False, so that it does not override a variable or the settings file.
            yield name, {"action": "store_true", "default": None, "help": field.description}
        else:
            yield name, {"metavar": field.title, "help": field.description}


NAMES = ("url", *(name for name, _ in options()))  # What a variable or the settings file may set.
