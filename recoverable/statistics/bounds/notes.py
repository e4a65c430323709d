"""What the bounds rest on, in words."""

from collections.abc import Iterator, Sequence
from math import isfinite

import numpy as np

from recoverable.data.sample import Range, Sample
from recoverable.kernel.bits import gather
from recoverable.model.names import at_levels, quote
from recoverable.statistics.bounds.from_graph import FromGraph
from recoverable.statistics.bounds.question import Question
from recoverable.statistics.bounds.results import Bound
from recoverable.statistics.bounds.shadows import Shadow
from recoverable.statistics.bounds.worst_case import WorstCase
from recoverable.support.wording import abridged

MISFIT = (
    "These data contradict the graph: no model of it was found that fits them. So the bounds are "
    "the worst case, which leans on it less. `recoverable falsify` may show where it fails."
)
TOO_MANY_CELLS = "The query has too many cells for bounds. Ask about fewer variables, or levels."
SHARP = "The bounds are sharp: the graph allows no narrower ones."


def needs_range(name: str, sample: Sample) -> str:
    """Return the note that asks for `--range`, with the least and the greatest value seen."""
    numbers = sample.require_numbers(name).numbers
    assert numbers is not None
    seen = (
        f" Those seen run from {np.min(numbers):g} to {np.max(numbers):g}." if len(numbers) else ""
    )
    name = quote(name)
    return f"For bounds on the mean, say what {name} can be: --range {name}=LOW:HIGH.{seen}"


def needs_classes(name: str) -> str:
    """Return the note that asks for `--cut`."""
    name = quote(name)
    return f"There are no bounds at one value of the number {name}. Try --cut {name}=q4."


def on_worst_case(question: Question, found: WorstCase) -> Iterator[str]:
    """Yield notes on what the worst-case bounds fill in, and on whether they are sharp."""
    dag, filled = question.dag, found.filled
    if filled & dag.selection:
        yield (
            "Nothing is known of the people who were not selected, not even how many they are, "
            "so these bounds take them at their worst and at their best."
        )
        yield from _on_population(question)
        return
    blanks = gather(dag.masked_by, filled)
    parts = [f"the blanks of {_names(question, blanks)}"] * bool(blanks)
    if treatments := filled & found.coarsening.target.do:
        parts.append(f"those who had another {_names(question, treatments)}")
    if found.means.has_gaps:
        parts.append("those who are unlike anyone seen")
    text = (
        f"The bounds take the worst and the best case for {', and for '.join(parts) or 'nobody'}."
    )
    if adjusted := found.coarsening.ignorable:
        adjusted_blanks = gather(dag.masked_by, adjusted)
        parts = ["selection"] * bool(adjusted & dag.selection)
        parts += [f"the blanks of {_names(question, adjusted_blanks)}"] * bool(adjusted_blanks)
        if treatments := adjusted & found.coarsening.target.do:
            parts.append(f"the confounding of {_names(question, treatments)}")
        how = ", by regressions" * found.means.is_modelled
        text += f" They adjust for {', and for '.join(parts)}{how}."
    yield text
    if found.means.is_modelled:
        sharp = "sharp" if found.is_sharp else "not known to be sharp"
        yield f"The bounds hold if those regressions or their weights are right, and are {sharp}."
    else:
        yield SHARP if found.is_sharp else "The bounds are proved, but not known to be sharp."


def on_graph(
    question: Question,
    found: FromGraph,
    bounds: Sequence[Bound],
    sharp: bool,
    shadow: Shadow | None,
) -> Iterator[str]:
    """Yield notes on how much of the graph the bounds use, and on whether they are sharp."""
    dag, reduction = question.dag, found.reduction
    if sharp:
        yield SHARP
    else:
        used = _names(question, reduction.kept & ~(dag.indicators | dag.selection))
        part = "" if reduction.is_whole else f", using what it says of {used} alone"
        place = max((i for i, one in enumerate(bounds) if one.bounds != one.proved), default=0)
        yield (
            f"The bounds are the widest that a search found among the graph's models{part}. What "
            f"is proved is the worst case: {_text(bounds[place].proved)}{_for(question, place)}."
        )
    if shadow:
        hidden, variables = (_names(question, n) for n in (shadow.hidden, shadow.variables))
        yield (
            f"They rest on a shadow variable: in these data {hidden} varies with {variables}, and "
            f"the graph has no edge from {variables} to {_names(question, shadow.gates)}. With one "
            f"they would be {_text(shadow.without)}{_for(question, shadow.place)}. "
            "The weaker that dependence, the wider the interval."
        )
    yield from _on_population(question)


def _on_population(question: Question) -> Iterator[str]:
    if question.model.population and not question.sample.populations:
        yield "The population's tables (--population) may narrow the bounds."


def _text(ends: Range) -> str:
    return " to ".join(f"{round(end, 4):zg}" if isfinite(end) else "infinity" for end in ends)


def _for(question: Question, place: int) -> str:
    """Which cell or difference is meant, if there are several."""
    if len(question.limits) == 1:
        return ""
    if is_pair := place >= len(question.cells):
        first, second = (question.cells[i] for i in question.pairs[place - len(question.cells)])
    else:
        first = second = question.cells[place]
    columns = question.sample.columns
    at = at_levels({n: columns[n].level(code) for n, code in first.items() if second[n] == code})
    return f" for the difference{f' at {at}' if at else ''}" if is_pair else f" at {at}"


def _names(question: Question, nodes: int) -> str:
    return abridged(map(quote, question.dag.named(nodes)), 6)
