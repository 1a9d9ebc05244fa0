"""Why a request must be refused."""

from collections.abc import Container, Iterator
from typing import NamedTuple

from . import rules
from .bodies import Json, horde_of, models_of
from .chat import format_type, mappings_in, text_of
from .context import surely_overflows
from .options import default_options, option
from .vocabulary import NATIVE_ONLY, Vocabulary, fits, request_fields


class Refusal(NamedTuple):
    """One reason to refuse a request."""

    rule: str
    fields: tuple[str, ...]  # The request fields that cause it. An option is written `horde.NAME`.

    @property
    def rests_on(self) -> list[str]:
        """The rules of the ADRs without which it would not be due."""
        in_horde = [field.removeprefix("horde.") for field in self.fields if field.startswith("horde")]
        if self.rule in in_horde:  # The rule of an option's effect has that option's name, and may need another's.
            return in_horde
        is_of_other_field = self.rule == rules.VALID_VALUES and not in_horde
        return [] if is_of_other_field else [self.rule]


def refusals(body: Json, vocabulary: Vocabulary, pool: list[Json], *, is_native: bool = False) -> list[Refusal]:
    """Return every reason to refuse `body`. The ADRs fix no order of checks, so a front may give any of them."""
    found = list(_for_options(horde_of(body), vocabulary, is_native))
    if not is_native:
        found += _for_colon(body)
    invalid_values = list(_for_values(body, vocabulary))
    if invalid_values:
        return found + invalid_values  # The remaining rules assume valid values.
    found += [*_for_guards(body), *_for_context(body, pool), *_for_price(body)]
    return [refusal for refusal in found if refusal.rule not in vocabulary.missing]


def has_invalid_options(body: Json, vocabulary: Vocabulary, skipped_checks: Container[str]) -> bool:
    """Return whether the front must refuse the request for a key or a value in its `horde` object."""
    options = horde_of(body)
    found = [*_for_options(options, vocabulary, is_native=False), *_for_values({"horde": options}, vocabulary)]
    return any(refusal.rule not in skipped_checks for refusal in found)


def _for_options(horde: Json, vocabulary: Vocabulary, is_native: bool) -> Iterator[Refusal]:
    for key in horde:
        if key not in vocabulary.known:
            yield Refusal(rules.UNKNOWN_KEY, (f"horde.{key}",))
        elif key in NATIVE_ONLY and not is_native:
            yield Refusal(key, (f"horde.{key}",))
    if horde.get("only") and horde.get("ignore"):
        yield Refusal(rules.BOTH_LISTS, ("horde.only", "horde.ignore"))


def _for_colon(body: Json) -> Iterator[Refusal]:
    if any(isinstance(model, str) and ":" in model for model in models_of(body)):
        yield Refusal(rules.COLON, ("model",))


def _for_values(body: Json, vocabulary: Vocabulary) -> Iterator[Refusal]:
    if not isinstance(body.get("horde"), dict | None):
        yield Refusal(rules.VALID_VALUES, ("horde",))
    for key, value in horde_of(body).items():
        if key in vocabulary.known and key not in NATIVE_ONLY and not fits(vocabulary.known[key], value):
            yield Refusal(rules.VALID_VALUES, (f"horde.{key}",))
    schemas = request_fields()
    for key, value in body.items():
        if key in schemas and not fits(schemas[key], value):
            yield Refusal(rules.VALID_VALUES, (key,))


def _for_guards(body: Json) -> Iterator[Refusal]:
    if not option(body, "openai_guards") or format_type(body) != "json_object":
        return
    if not any("json" in text_of(message).lower() for message in mappings_in(body.get("messages"))):
        yield Refusal("openai_guards", ("horde.openai_guards", "response_format"))


def _for_context(body: Json, pool: list[Json]) -> Iterator[Refusal]:
    fit = option(body, "context_fit")
    stated_length = option(body, "max_context_length")
    if fit == "reject" and surely_overflows(body, stated_length):
        if surely_overflows(body, default_options()["max_context_length"]):
            yield Refusal("context_fit", ("horde.context_fit", "messages.long"))
        else:  # It would fit, but for the stated length.
            yield Refusal("max_context_length", ("horde.max_context_length", "horde.context_fit"))
    if fit == "grow":
        # Without own workers the pool is not known. The request's own length then stands in for the largest.
        contexts = [worker["max_context_length"] for worker in pool]
        if surely_overflows(body, max([stated_length, *contexts])):
            yield Refusal("context_fit", ("horde.context_fit", "messages.long"))


def _for_price(body: Json) -> Iterator[Refusal]:
    if option(body, "max_kudos") == 1:  # Every job costs 2 or more. Higher caps depend on the deployment.
        yield Refusal("max_kudos", ("horde.max_kudos",))
