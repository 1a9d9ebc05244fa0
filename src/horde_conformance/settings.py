"""The settings of a run, defined once for the command, pytest and the environment."""

import ipaddress
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator

from .errors import UsageError

ENV_PREFIX = "HORDE_CONFORMANCE_"
KEY_VARIABLE = "HORDE_API_KEY"
ANONYMOUS_KEY = "0000000000"

_HEADER = re.compile(r"([\w!#$%&'*+.^`|~-]+):[ \t]*([ -~]+)", re.ASCII)


def _base_url(text: str) -> str:
    """No message repeats the URL: it may hold a password."""
    text = text.strip()
    if not re.match(r"https?://", text, re.IGNORECASE):
        raise ValueError("the URL needs a scheme: start it with https:// or http://")
    if "@" in text:
        raise ValueError("the URL holds a user name or password; send credentials with --header")
    if re.search(r"[?#\s\x00-\x1f\x7f]", text):
        raise ValueError("the URL must have no query, fragment or space")
    try:
        parts = urlsplit(text)
        valid = bool(parts.hostname and parts.hostname.encode("idna")) and parts.port != 0
    except ValueError:
        valid = False
    if not valid:
        raise ValueError("the URL has no valid host and port")
    return parts.geturl().rstrip("/")


def _front_url(text: str) -> str:
    return re.sub(r"(?<!/)/v1(/chat/completions|/models)?$", "", _base_url(text))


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
    if not (found := _HEADER.fullmatch(text.strip())):
        raise ValueError("write a header as 'Name: value', in ASCII, on one line and with a value")
    if found[1].lower() in ("content-length", "transfer-encoding"):
        raise ValueError(f"{found[1]} is set for each request")
    return f"{found[1]}: {found[2]}"


def _option(default: Any, metavar: str | None, description: str, **limits: Any) -> Any:
    return Field(default, title=metavar, description=description, **limits)


class Settings(BaseModel):
    """Each field with a description is an option, `--field-name`, and a variable, `HORDE_CONFORMANCE_FIELD_NAME`."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, hide_input_in_errors=True)

    url: Annotated[str, AfterValidator(_front_url)]
    key: str | None = Field(None, repr=False)
    keyword: str = ""
    reference: str | None = None  # Describes the embedded front, when that is the target.

    out: Path = _option(Path("reports"), "DIR", "where the reports go (default: reports)")
    model: Annotated[str, AfterValidator(_model)] | None = _option(
        None, "ID", "the model to test with (default: the best-served listed id without a colon)"
    )
    native_url: Annotated[str, AfterValidator(_native_url)] | None = _option(
        None, "URL", "the native API, ending in /api: adds its cases and the worker list"
    )
    suite: tuple[Path, ...] = _option((), "PATH", "a case file or folder to run in place of the bundled suites")
    clause: tuple[str, ...] = _option((), "ID", "check only this clause")
    skip_clause: tuple[str, ...] = _option((), "ID", "leave this clause out")
    spend: bool = _option(False, None, "also run the cases that need a real generation")
    max_jobs: int = _option(30, "N", "the most jobs that the run may create (default: 30)", ge=0)
    strict: bool = _option(False, None, "warnings fail the run")
    baseline: Path | None = _option(None, "FILE", "known failures that the gate tolerates")
    update_baseline: bool = _option(False, None, "write this run's failures to the baseline file")
    concurrency: int = _option(4, "N", "open requests (default: 4)", ge=1, le=256)
    rate: float = _option(1.4, "N", "requests a second that can reach the backend; 0 is unpaced (default: 1.4)", ge=0)
    timeout: float | None = _option(None, "S", "seconds for one request (default: 30; 330 for a generation)", gt=0)
    deadline: float = _option(1800, "S", "seconds for the whole run (default: 1800)", gt=0)
    seed: int = _option(20, "N", "the seed of the generated cases (default: 20)")
    examples: int = _option(
        20, "N", "random examples for each generated case; 0 turns them off (default: 20)", ge=0, le=10_000
    )
    header: tuple[Annotated[str, AfterValidator(_header)], ...] = _option(
        (), "'NAME: VALUE'", "a header for every request; its value appears in no output", repr=False
    )
    ca_bundle: Path | None = _option(None, "FILE", "PEM certificates of a private CA, trusted for all traffic")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.update_baseline and not self.baseline:
            raise ValueError("--update-baseline needs --baseline FILE")
        return self

    @property
    def headers(self) -> dict[str, str]:
        return dict(header.split(": ", 1) for header in self.header)

    def cautions(self) -> Iterator[str]:
        if self.key and "authorization" in map(str.lower, self.headers):
            yield f"--header replaces the Authorization header, so the front does not get {KEY_VARIABLE}."
        for url in filter(None, (self.url, self.native_url)):
            secret = self.key not in (None, ANONYMOUS_KEY) or self.header
            if secret and url.startswith("http:") and not is_loopback(url):
                what = "The key" if self.key else "Each --header"
                yield f"{what} travels unencrypted over plain HTTP to {urlsplit(url).hostname}; use https://."


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def options() -> Iterator[tuple[str, dict[str, Any]]]:
    """Each option's field name, and the arguments that argparse and pytest need for it."""
    for name, field in Settings.model_fields.items():
        if field.default == ():
            yield name, {"action": "append", "metavar": field.title, "help": f"{field.description}; repeatable"}
        elif field.default is False:
            yield name, {"action": "store_true", "default": None, "help": field.description}
        elif field.description:
            yield name, {"metavar": field.title, "help": field.description}


def read_settings(given: Mapping[str, Any], environ: Mapping[str, str]) -> Settings:
    """What is `given` wins over the environment; None is not given."""
    values: dict[str, Any] = {}
    sources = {name: flag(name) for name, _ in options()}
    for name in ("url", *sources):
        if given.get(name) is None and (text := environ.get(ENV_PREFIX + name.upper(), "").strip()):
            lines = [line.strip() for line in text.splitlines() if line.strip()]
            values[name] = lines if Settings.model_fields[name].default == () else text
            sources[name] = ENV_PREFIX + name.upper()
    values |= {name: value for name, value in given.items() if value is not None}
    if not values.get("url"):
        raise UsageError(f"no front to check: give its URL, or set {ENV_PREFIX}URL")
    try:
        return Settings(**values, key=_key(environ))
    except ValidationError as error:
        first = error.errors()[0]
        source = sources.get(str(first["loc"][0])) if first["loc"] else None
        message = first["msg"].removeprefix("Value error, ")
        raise UsageError(f"{source}: {message}" if source else message) from None


def _key(environ: Mapping[str, str]) -> str | None:
    if KEY_VARIABLE not in environ:
        return None
    if not (key := environ[KEY_VARIABLE].strip()):
        raise UsageError(f"{KEY_VARIABLE} is set but empty (a missing CI secret?); unset it to run as anonymous")
    if not re.fullmatch(r"[!-~]+", key):
        raise UsageError(f"{KEY_VARIABLE} holds a space or a character that is not ASCII; set it to the key alone")
    return key
