"""The verdict and the gate in words, as every report opens with them. The worst thing comes first."""

from dataclasses import dataclass

from ..results import Gate, Results
from ..support.text import count
from .picture import Picture
from .rules import tally_in_words

# By exit code.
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
    tone: str  # A status or "partial", which gives the colour. It is "pass" only if the run showed all that it claims.
    sentence: str
    is_about_guarantees_alone: bool = False


def headline(picture: Picture) -> Headline:
    results = picture.results
    gate_words = f", gate {_GATE_WORDS[results.exit_code]}" if results.gate else ""
    problem = _worst_problem(picture)
    if problem is None and _selected_just_the_guarantees(picture) and (claim := _guarantees_claim(picture)):
        # This claims no more than was selected, so it is not marked as a partial run.
        tone = "pass" if claim == _guarantees_hold(results) else "partial"
        sentence = "No other rule was selected."
        return Headline(claim + gate_words, tone, sentence, is_about_guarantees_alone=True)

    label, tone = problem or _label_without_failure(picture)
    sentences = _sentences(picture)
    if results.run.selection:
        label += " (partial run)"
        sentences.append(f"This is a partial run: {results.run.selection}.")
    return Headline(label + gate_words, tone, " ".join(sentences))


def gate_sentence(results: Results) -> str:
    """Return whether the gate holds, and how many failed cases the baseline excuses. Without a gate it is empty."""
    gate = results.gate
    if gate is None:
        return ""
    has = "was written, and has" if gate.updated else "has"
    entries = gate.entries
    if entries is None:  # Files from before 0.7.0 do not give the number.
        entries = len(gate.known) + len(gate.stale)
    failed = len(gate.known) + len(gate.new)
    excuses = f". It excuses {len(gate.known):,} of {count(failed, 'failed case')}" if failed else ""
    sentences = [_GATE_SENTENCES[results.exit_code], f"{gate.baseline} {has} {_entries_in_words(entries)}{excuses}."]
    for case_id, why in gate.unfinished.items():
        sentences.append(f"{case_id} could not look for other bugs: {why}.")
    if gate.updated and not all(gate.known.values()):
        sentences.append("Give each entry a reason before you commit the file.")
    if gate.stale and gate.new:  # An update would excuse the new bugs too.
        sentences.append(f"Fix what is new, and delete {_stale_entries(gate)} from the file.")
    elif gate.stale:
        sentences.append(f"Remove {_stale_entries(gate)} with --update-baseline.")
    if gate.not_written:
        sentences.append(f"The baseline was not written: {gate.not_written}.")
    return " ".join(sentences)


def _entries_in_words(number: int, kind: str = "") -> str:
    return f"{number:,} {kind}{'entry' if number == 1 else 'entries'}"


def _worst_problem(picture: Picture) -> tuple[str, str] | None:
    """Return a label and a tone for the worst thing that there is to say, or None if nothing is wrong."""
    results, gate = picture.results, picture.results.gate
    if gate and gate.new:
        return count(sum(failure.baseline_mark == "new" for failure in picture.failures), "new bug"), "fail"
    if gate is None and results.verdict == "nonconformant":
        return "nonconformant", "fail"
    if results.exit_code == 3:
        return results.verdict, "inconclusive"
    if gate and gate.stale:
        return _stale_entries(gate), "fail"
    if results.verdict == "nonconformant":  # The baseline excuses every failure.
        return "nonconformant", "warn"
    return None


def _label_without_failure(picture: Picture) -> tuple[str, str]:
    if picture.results.run.selection:
        holding = picture.holding_in_partial_run
        return (tally_in_words(holding) if holding else "nothing failed"), "partial"
    if any(rule.state in ("partial", "unchecked") for rule in picture.rules.values()):
        return "conformant as far as checked", "partial"
    return "conformant", "pass"


def _stale_entries(gate: Gate) -> str:
    return _entries_in_words(len(gate.stale), "stale baseline ")


def _sentences(picture: Picture) -> list[str]:
    results = picture.results
    sentences = []
    if results.verdict == "inconclusive":
        sentences.append(f"The run {_what_the_run_could_not_do(results)}. This is not a pass.")
    if results.verdict == "nonconformant":
        sentences.append(_what_is_broken(picture))
    if claim := _guarantees_claim(picture):
        sentences.append(f"{claim}.")
    return sentences


def _what_is_broken(picture: Picture) -> str:
    results = picture.results
    if not results.counts["fail"]:
        return f"No case failed, but --strict fails {count(results.counts['warn'], 'warning')}."
    failures = picture.failures
    verb = "breaks" if len(failures) == 1 else "break"
    broken_rules = count(sum(rule.state == "broken" for rule in picture.rules.values()), "rule")
    if results.gate is None:
        return f"{count(len(failures), 'bug')} {verb} {broken_rules}."
    known = sum(failure.baseline_mark == "known" for failure in failures)
    return f"{count(len(failures), 'bug')} {verb} {broken_rules}: {len(failures) - known:,} new, {known:,} known."


def _guarantees_claim(picture: Picture) -> str:
    """Return the words that the guarantees hold, or nothing if the run did not show that."""
    run = picture.results.run
    if not run.guarantees or run.ended_early or not picture.rules.keys() >= set(run.guarantees):
        return ""
    states = {picture.rules[clause_id].state for clause_id in run.guarantees}
    if states == {"holds"}:
        return _guarantees_hold(picture.results)
    return f"{_guarantees_hold(picture.results)} in the cases that ran" if states <= {"holds", "partial"} else ""


def _guarantees_hold(results: Results) -> str:
    """The bundled suite has four, and a team may add its own."""
    number = len(results.run.guarantees)
    if number == 1:
        return "The one guarantee holds"
    return f"The {'four' if number == 4 else number} guarantees hold"


def _selected_just_the_guarantees(picture: Picture) -> bool:
    results = picture.results
    has_no_other_clause = {clause.id for clause in results.clauses} == set(results.run.guarantees)
    return has_no_other_clause and not any(clause.left_out or clause.partial for clause in results.clauses)


def _what_the_run_could_not_do(results: Results) -> str:
    counts = results.counts
    if not counts["pass"] and not counts["warn"]:
        return "could not judge this front"
    if not counts["inconclusive"]:
        return "could not finish its checks"
    return f"could not judge {count(counts['inconclusive'], 'case')}"
