"""A run on the console, for `run` and `demo`: its opening lines, its progress and its summary."""

from ..config.settings import Settings
from ..report import console, console_failures, files, html
from ..report.progress import Progress
from ..report.terminal import Line, show
from ..runner.plan import plan
from ..runner.preflight import cautions
from ..runner.session import Session
from ..support.signals import Signals, raise_keyboard_interrupt

_PROGRESS_SECONDS = 0.2
# After this many progress updates the run mostly waits for answers, so there is time to prepare the HTML report.
_UPDATES_UNTIL_IDLE = 20


def check_front(settings: Settings, signals: Signals) -> int:
    """Check the front that `settings` name, show the run, and return its exit code."""
    session = _prepare(settings, signals)
    session.start()
    signals.forward_to(session.interrupt_by_signal)
    _show_opening(session)
    _show_progress(session)
    _show_summary(session)
    return session.exit_code()


def _prepare(settings: Settings, signals: Signals) -> Session:
    """Plan the run and return its session. From then on signals are held, until the caller forwards them.

    A signal during the planning ends the command at once. The folder is cleared all the same, so that nobody takes
    its old verdict for this run's.
    """
    assert settings.out is not None
    try:
        signals.forward_to(raise_keyboard_interrupt)
        session = Session(plan(settings))
        signals.hold()
    except KeyboardInterrupt:
        signals.hold()
        files.Folder(settings.out).abandon()
        raise
    return session


def _show_opening(session: Session) -> None:
    settings = session.plan.settings
    lines = [Line(f"warning: {caution}") for caution in cautions(session.plan)]
    if settings.settings_file:
        profile = f", profile {settings.profile}" if settings.profile else ""
        lines.append(Line(f"Settings from {settings.settings_file}{profile}"))
    if settings.last_failed:
        lines.append(Line("--last-failed uses the last run's model, suites, seed, examples, strength and strictness"))
    lines.append(Line(f"Checking {settings.reference or session.plan.shown_url}"))
    show(lines, errors=True)


def _show_progress(session: Session) -> None:
    """Until the run is over, show how far it is and what it waits for, and each rule's first failure.

    If verbose, show each case in place of that.
    """
    is_verbose = session.plan.settings.verbose
    progress = Progress(len(session.plan.cases), may_redraw=not is_verbose)
    failed_clauses: set[str] = set()
    for updates, result in enumerate(session.results(timeout=_PROGRESS_SECONDS)):
        if updates == _UPDATES_UNTIL_IDLE:
            html.prepare()
        for sentence in session.announcements():
            progress.erase()
            show([Line(sentence)], errors=True)
        if result:
            progress.count(result)
            if is_verbose:
                show(console_failures.case_lines(result, session.exchanges))
            elif session.is_new_failure(result) and result.clause not in failed_clauses:
                failed_clauses.add(result.clause)
                progress.erase()
                show([console_failures.found(result)], errors=True)
        if progress.is_due:
            progress.show(session.activity)
    progress.erase()


def _show_summary(session: Session) -> None:
    results = session.finish()
    report_folder = None if session.write_error else session.plan.settings.out
    show(console.summary(results, report_folder, session.plan.settings.verbose))
    if session.write_error:
        show([Line(f"error: {session.write_error}")], errors=True)
