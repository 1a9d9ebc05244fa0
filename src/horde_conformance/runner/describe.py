"""The facts about a run that its plan already gives."""

import platform
from pathlib import Path

from .. import __version__
from ..cases.suites import DEFAULT
from ..results import Run
from .plan import Plan


def planned_run(plan: Plan) -> Run:
    settings, mask = plan.settings, plan.redact.own_text

    def masked(path: Path | None) -> str | None:
        return mask(str(path)) if path else None

    return Run(
        target=plan.shown_url,
        native_url=settings.native_url and plan.redact.in_path(settings.native_url),
        reference=settings.reference,
        harness=__version__,
        python=platform.python_version(),
        seed=settings.seed,
        examples=settings.examples,
        strength=settings.strength,
        suite=tuple(map(mask, settings.suite or [DEFAULT])),
        without_option=settings.without_option,
        deployment=settings.deployment,
        strict=settings.strict,
        selection=plan.selection,
        narrowed=bool(plan.left_out),
        suites=plan.suites,
        variables=plan.variables,
        rate=settings.rate,
        max_rate=settings.max_rate,
        max_jobs=plan.max_jobs,
        own_workers=settings.own_workers,
        guarantees=plan.catalogue.guarantees,
        tls_name=settings.tls_name,
        serve_again=settings.serve_again,
        ca_bundle=masked(settings.ca_bundle),
        client_cert=masked(settings.client_cert),
        client_key=masked(settings.client_key),
        settings_file=masked(settings.settings_file),
    )
