"""What is checked of a plan before anything is sent: the errors that stop a run, and the cautions that do not."""

from collections.abc import Iterator
from urllib.parse import urlsplit

from ..cases.secrets import secrets_in
from ..config.settings import KEY_VARIABLE, Settings
from ..config.sources import ENV_PREFIX
from ..errors import UsageError
from ..front.transport import is_loopback, proxy_for
from .plan import Plan


def check_plan(plan: Plan) -> None:
    """Raise UsageError if the plan cannot be run, or must not be."""
    if plan.cases and not plan.settings.url:  # With no case selected, pytest has not asked its fixture for the URL.
        raise UsageError(f"no front to check: give its URL, or set {ENV_PREFIX}URL")
    _check_selection(plan)
    _refuse_secret_in_clear(_describe_first_secret(plan), plan.settings.urls, plan.settings)
    _refuse_tls_name_behind_proxy(plan.settings)


def check_worker_settings(settings: Settings) -> None:
    """Raise UsageError if the `workers` command cannot be run with these settings, or must not be."""
    if not settings.native_url:
        raise UsageError("give the backend's address with --native-url URL")
    if settings.is_anonymous:
        raise UsageError(f"set {KEY_VARIABLE} to a registered key: the anonymous key cannot run a worker")
    _refuse_secret_in_clear("the API key", [settings.native_url], settings)


def cautions(plan: Plan) -> Iterator[str]:
    """Yield a sentence for each setting that will not have the effect that its user may expect."""
    settings = plan.settings
    if settings.max_rate and (seconds := len(plan.runnable) / settings.max_rate) > settings.deadline:
        yield (
            f"At --max-rate {settings.max_rate:g} the run needs at least {seconds:,.0f} s, "
            f"and --deadline ends it after {settings.deadline:g} s. Raise that, or select less."
        )
    replaces_authorization = any(name.lower() == "authorization" for name in settings.headers)
    if settings.key and replaces_authorization:
        yield f"--header replaces the Authorization header, so the front does not get {KEY_VARIABLE}."
    if settings.ignored_places:
        yield about_ignored_settings(settings)


def about_ignored_settings(settings: Settings) -> str:
    return f"Settings that belong to another URL are not used ({'; '.join(settings.ignored_places)})."


def _check_selection(plan: Plan) -> None:
    """Refuse a selection that is empty, or that has no case of a required clause."""
    required = plan.required_clauses  # Raises for an unknown clause, whatever is selected.
    if not plan.cases:
        advice = "" if plan.catalogue.cases else "; add --suite builtin:adr"
        raise UsageError(f"nothing selected: no case matches the filters{advice}")
    selected = {case.clause for case in plan.cases}
    for clause, flag in required.items():
        if clause in selected:
            continue
        if flag == "--require-clause":
            raise UsageError(f"--require-clause {clause}: no case of that rule is selected")
        is_left_out_on_purpose = clause in plan.catalogue.clauses_with_cases  # As by -k, or by pytest's arguments.
        if is_left_out_on_purpose or plan.settings.keyword or plan.settings.last_failed:
            continue
        if suite := plan.catalogue.suite_of[clause]:
            raise UsageError(f"--guarantees: no case of {clause} is selected; add --suite {suite}")
        raise UsageError(
            f"--guarantees: the guarantee {clause} has no case, so nothing could show that it holds; write one"
        )


def _refuse_secret_in_clear(secret: str | None, urls: list[str], settings: Settings) -> None:
    if settings.allow_http or not secret:
        return
    for url in urls:
        if url.startswith("http:") and not is_loopback(url):
            raise UsageError(
                f"{secret} would go to {urlsplit(url).hostname} unencrypted; "
                "use https://, or add --allow-http if you trust the network"
            )


def _refuse_tls_name_behind_proxy(settings: Settings) -> None:
    """Through a proxy, httpx always asks for the URL's own name."""
    has_other_name = settings.tls_name not in (None, urlsplit(settings.url).hostname)
    if has_other_name and settings.url.startswith("https:") and proxy_for(settings.url):
        raise UsageError("--header Host cannot set the TLS name through a proxy; add the front's address to NO_PROXY")


def _describe_first_secret(plan: Plan) -> str | None:
    """Name the first secret that the run would send, or return None if it would send none."""
    if plan.settings.secret_keys:
        return "the API key"
    if plan.settings.secret_headers:
        return f"the header {next(iter(plan.settings.secret_headers))}"
    for case in plan.may_be_sent:
        if any(secrets_in(case)):
            return f"the key or a header of the case {case.id}"
    return None
