"""The secrets that the cases of a run send: reads them, has them masked, and names the variable for each."""

from collections.abc import Mapping
from dataclasses import replace

from ..cases.secrets import CaseSecret, credentials_in_paths, literal_parts, read_variable, secrets_in
from ..cases.steps import Case, Delivery, FromEnvironment, HeaderText
from ..support.redaction import Redactor

_SCHEMES = ("bearer", "basic")  # What is left of "Bearer $token" without its placeholder.


class CaseSecrets:
    def __init__(self, cases: list[Case], keys: dict[str, str], environ: Mapping[str, str], redact: Redactor) -> None:
        """`keys` are the run's API keys, by their variables. Raises UsageError for a variable that is not set."""
        self._redact = redact
        self._values = {FromEnvironment(variable): key for variable, key in keys.items()}
        self._secrets: dict[tuple[str, HeaderText], CaseSecret] = {}
        environ = {**environ, **keys}  # The API and the demo take their keys from elsewhere.
        for case in cases:
            for secret in secrets_in(case):
                self._add(case, secret, environ)
            if credentials := list(credentials_in_paths(case)):
                self._redact.add(keys=credentials)

    def _add(self, case: Case, secret: CaseSecret, environ: Mapping[str, str]) -> None:
        self._secrets[case.id, secret.written] = secret
        if isinstance(secret.written, FromEnvironment):
            self._values[secret.written] = read_variable(case, secret.written, environ)
            self._redact.add([self._values[secret.written]])
        else:
            self._redact.add(part for part in literal_parts(secret.written) if part.lower() not in _SCHEMES)

    def value_of(self, written: FromEnvironment) -> str:
        return self._values[written]

    def variable_for(self, case: Case, written: HeaderText) -> str | None:
        """Return the variable that reports show in place of this key or header value; None if it is no secret."""
        secret = self._secrets.get((case.id, written))
        return secret.variable if secret else None

    def as_variables(self, case: Case, delivery: Delivery) -> Delivery:
        """Return the delivery with `{$env: NAME}` in place of each secret, so that it can be shown."""

        def shown(written: HeaderText) -> HeaderText:
            variable = self.variable_for(case, written)
            return FromEnvironment(variable) if variable else written

        headers = {name: shown(written) for name, written in delivery.headers.items()}
        return replace(delivery, headers=headers, key=delivery.key and shown(delivery.key))

    def note_filled(self, case: Case, written: str, value: str) -> None:
        """Have `value` masked if it holds a token from an earlier step's reply, which is known only now."""
        secret = self._secrets.get((case.id, written))
        if secret and secret.has_saved_value:
            self._redact.add([value])
