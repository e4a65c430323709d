"""Which values are missing, and which go missing together."""

from collections.abc import Iterator

import numpy as np

from recoverable.data.sample import Sample
from recoverable.model.edit import within_source
from recoverable.model.mgraph import Model
from recoverable.model.names import listed
from recoverable.model.sources import SOURCE
from recoverable.show import blocks as b
from recoverable.support.wording import plural

_MOST_PATTERNS = 15
_FEW_VARIABLES = 12


def patterns_by_source(model: Model, sample: Sample, min_cell: int) -> Iterator[b.Block]:
    """Yield a section on the blanks of each source."""
    for place, source in enumerate(model.sources):
        rows = sample.where(sample.codes(SOURCE) == place)
        yield b.Section(
            source.name, patterns_of_blanks(within_source(model, source), rows, min_cell)
        )


def patterns_of_blanks(model: Model, sample: Sample, min_cell: int) -> Iterator[b.Block]:
    """Yield tables of the blanks, by variable and by pattern.

    Patterns that fewer than `min_cell` records show are pooled.
    """
    total, partly = sample.cases.sum(), list(model.indicator_of)
    complete = sample.cases[sample.seen(partly)].sum()
    yield b.Prose(
        f"The table has {plural(total, 'row')}, of which {complete:,.0f} "
        f"({complete / total:.1%}) show every variable."
    )
    if complete == total:
        return

    def line(label: b.Text, count: float) -> list[b.Text]:
        return [label, b.Bar(count / total), f"{count:,.0f}", f"{count / total:.1%}"]

    if len(partly) > 1:
        rows = [line(name, sample.cases[~sample.seen([name])].sum()) for name in partly]
        yield b.Table(["Variable", "", "Missing", "Share"], rows, (2, 3), most=_FEW_VARIABLES)

    patterns = sample.select(model.indicators)
    order = np.argsort(-patterns.cases, kind="stable")
    shown = [i for i in order[:_MOST_PATTERNS] if patterns.cases[i] >= min_cell]
    rows = []
    for i in shown:
        blank = [name for name in partly if patterns.codes(model.indicator_of[name])[i]]
        rows.append(line(f"{listed(blank)} missing" if blank else "complete", patterns.cases[i]))
    if len(rest := order[len(shown) :]):
        label = b.Span(plural(len(rest), "rarer pattern"), b.Tone.MUTED)
        rows.append(line(label, patterns.cases[rest].sum()))
    yield b.Table(["Pattern", "", "Rows", "Share"], rows, (2, 3))
