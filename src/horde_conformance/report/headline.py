"""The verdict and the gate in words, as every report opens with them."""

from dataclasses import dataclass

from ..results import Results
from ..text import count, some
from .digest import counts_as

_GUARANTEES_HOLD = "The four guarantees hold"
_VERDICT_TONES = {"conformant": "pass", "nonconformant": "fail", "inconclusive": "inconclusive"}

# These two go by the exit code.
_GATE_WORDS = {0: "holds", 1: "broken", 3: "undecided"}
_GATE_SENTENCES = {
    0: "The gate holds.",
    1: "The gate is broken.",
    3: "The gate is undecided, since a baseline excuses nothing that was not judged.",
}


@dataclass(frozen=True)
class Headline:
    """How a run ended, in a few words and in a sentence or two."""

    label: str
    tone: str  # A status or "partial", which gives the colour. It agrees with the exit code.
    sentence: str


def headline(results: Results) -> Headline:
    tone = _tone(results)
    if only_guarantees_and_all_hold(results):
        # This label claims no more than was selected, so it is not marked as partial.
        label = _GUARANTEES_HOLD
        sentence = "No other rule was selected."
    else:
        label = results.verdict
        sentence = _verdict_sentence(results)
        if claim := guarantees_claim(results):
            sentence = f"{claim} {sentence}"
        if results.run.selection:
            label += " (partial run)"
            sentence += f" This is a partial run: {results.run.selection}."
            if tone == "pass":
                tone = "partial"
    if results.gate:
        label += f", gate {_GATE_WORDS[results.exit_code]}"
    return Headline(label, tone, sentence)


def guarantees_claim(results: Results) -> str:
    """Return the sentence that the four guarantees hold, or nothing if the run did not show that."""
    if not _guarantees_hold(results):
        return ""
    claim = _GUARANTEES_HOLD
    if _guarantee_cases_left_out(results):
        claim += " in the cases that ran"
    if results.verdict == "nonconformant":
        claim += ", but other rules do not"
    return f"{claim}."


def only_guarantees_and_all_hold(results: Results) -> bool:
    """Return whether the run selected every case of the four guarantees and nothing else, and they hold."""
    has_no_other_clause = len(results.clauses) == len(results.run.guarantees)
    return has_no_other_clause and _guarantees_hold(results) and not _guarantee_cases_left_out(results)


def gate_sentence(results: Results) -> str:
    """Return whether the gate holds, and how the failures compare with the baseline. Without a gate it is empty."""
    gate = results.gate
    if gate is None:
        return ""
    entries = gate.entries
    if entries is None:  # Older results files do not give the number.
        entries = len(gate.known) + len(gate.stale)
    lists = "was written, and lists" if gate.updated else "lists"
    findings = [f"{len(gate.known):,} failed as listed", f"{count(len(gate.new), 'failure')} not listed"]
    if gate.stale:
        findings.append(f"{len(gate.stale):,} to remove")
    sentences = [
        _GATE_SENTENCES[results.exit_code],
        f"{gate.baseline} {lists} {count(entries, 'case')}: {', '.join(findings)}.",
    ]
    if gate.not_written:
        sentences.append(f"The baseline was not written: {gate.not_written}.")
    return " ".join(sentences)


def _tone(results: Results) -> str:
    if results.gate is None:
        return _VERDICT_TONES[results.verdict]
    if results.exit_code == 1:
        return "fail"
    if results.exit_code == 3:
        return "inconclusive"
    has_known_failures = results.verdict == "nonconformant"
    return "warn" if has_known_failures else "pass"


def _guarantees_hold(results: Results) -> bool:
    run = results.run
    if not run.guarantees or run.ended_early:
        return False
    passed = {clause.id for clause in results.clauses if counts_as(clause.status, run.strict) == "pass"}
    return passed.issuperset(run.guarantees)


def _guarantee_cases_left_out(results: Results) -> bool:
    return any(clause.partial for clause in results.clauses if clause.id in results.run.guarantees)


def _verdict_sentence(results: Results) -> str:
    counts = results.counts
    if results.verdict == "inconclusive":
        return f"The run {_what_the_run_could_not_do(results)}. This is not a pass."
    if results.verdict == "nonconformant":
        violated = [clause.id for clause in results.clauses if clause.status == "fail"]
        if violated:
            return f"The front violates {some(violated, 4)}."
        return f"No case failed, but --strict fails {count(counts['warn'], 'warning')}."
    if counts["skip"]:
        return f"Nothing failed. {count(counts['skip'], 'case')} did not run."
    if results.run.selection:
        return "Nothing failed."
    return "Every case was judged, and none failed."


def _what_the_run_could_not_do(results: Results) -> str:
    counts = results.counts
    if not counts["pass"] and not counts["warn"]:
        return "could not judge this front"
    if not counts["inconclusive"]:
        return "could not finish its checks"
    return f"could not judge {count(counts['inconclusive'], 'case')}"
